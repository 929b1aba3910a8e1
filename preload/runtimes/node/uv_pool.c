#include "preload/runtimes/node/uv_pool.h"

#include <semaphore.h>

#include "preload/arch/stubs.h"
#include "preload/process/rebind.h"
#include "preload/record/start.h"

/* `struct uv__queue`: the head or a member of a circular list. */
struct link {
    const struct link *next, *previous;
};

struct work;
typedef void done_function(struct work *work, int status);

/* `struct uv__work`, which every kind of request holds. */
struct work {
    void (*run)(struct work *work);
    done_function *done;
    void *loop;
    struct link link;
};

/* The pool has a list of work, one of slow work, and a link that stands in the first for the second. */
enum { LISTS = 3, NEAR_WORDS = 64, DONE_FUNCTIONS_MAX = 6 };

static struct range libuv;
static pthread_mutex_t *_Atomic pool_mutex;

/* Guarded by that mutex. */
static struct {
    const struct link *head;
    const struct link *first; /* its first work when the mutex was last released, or NULL */
    const struct link *last;  /* its last link when the mutex was taken, or NULL */
} lists[LISTS];
static done_function *done_functions[DONE_FUNCTIONS_MAX];

static THREAD_LOCAL const struct work *completing;
static THREAD_LOCAL bool is_working;

static struct {
    __typeof__(&pthread_mutex_init) mutex_init;
    __typeof__(&pthread_mutex_lock) lock, unlock;
    __typeof__(&sem_init) sem_init;
} real;

static bool is_alone(const struct link *link) { return link->next == link && link->previous == link; }

static const struct link *link_near(const pthread_mutex_t *mutex, int index) {
    return (const void *)((uint64_t)mutex + (uint64_t)(index - NEAR_WORDS) * sizeof(void *));
}

/* One bit for each index. */
static unsigned __int128 empty_lists_near(const pthread_mutex_t *mutex) {
    unsigned __int128 found = 0;
    for (int i = 0; i < 2 * NEAR_WORDS; i++)
        if (range_holds(&libuv, (uint64_t)&link_near(mutex, i)->previous) && is_alone(link_near(mutex, i)))
            found |= (unsigned __int128)1 << i;
    return found;
}

/* The pool starts by making its mutex, then its lists, which lie beside it, and then a semaphore. */
static THREAD_LOCAL struct {
    pthread_mutex_t *mutex;
    unsigned __int128 older_lists;
} candidate;

static int on_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes) {
    candidate.mutex = NULL;
    if (mutex == pool_mutex) {
        /* It starts afresh in a forked child. */
        for (int i = 0; i < LISTS; i++) lists[i].first = lists[i].last = NULL;
    } else if (!pool_mutex && range_holds(&libuv, (uint64_t)mutex) &&
               address_is_readable((uint64_t)link_near(mutex, 0))) {
        candidate.mutex = mutex;
        candidate.older_lists = empty_lists_near(mutex);
    }
    return real.mutex_init(mutex, attributes);
}

static void adopt_if_pool(pthread_mutex_t *mutex) {
    unsigned __int128 made = empty_lists_near(mutex) & ~candidate.older_lists;
    if (__builtin_popcountll((uint64_t)made) + __builtin_popcountll((uint64_t)(made >> 64)) != LISTS) return;
    for (int i = 0, count = 0; i < 2 * NEAR_WORDS; i++)
        if (made >> i & 1) lists[count++].head = link_near(mutex, i);
    pool_mutex = mutex;
}

static int on_sem_init(sem_t *semaphore, int shared, unsigned value) {
    if (candidate.mutex && !pool_mutex && !value) adopt_if_pool(candidate.mutex);
    candidate.mutex = NULL;
    return real.sem_init(semaphore, shared, value);
}

/* The other links are the pool's own. */
static bool is_work(const struct link *link) { return link && !range_holds(&libuv, (uint64_t)link); }

static struct work *work_of(const struct link *link) {
    return (struct work *)((uint64_t)link - offsetof(struct work, link));
}

static void note_firsts(void) {
    for (int i = 0; i < LISTS; i++) {
        const struct link *link = lists[i].head->next;
        if (link && !is_work(link) && link != lists[i].head) link = link->next;
        lists[i].first = is_work(link) ? link : NULL;
        lists[i].last = NULL;
    }
}

/* A thread that takes work links it to itself. Cancelling does not. */
static struct work *taken_work(void) {
    for (int i = 0; i < LISTS; i++)
        if (lists[i].first && is_alone(lists[i].first)) return work_of(lists[i].first);
    return NULL;
}

static struct work *added_work(void) {
    for (int i = 0; i < LISTS; i++) {
        const struct link *last = lists[i].head->previous;
        if (lists[i].last && last != lists[i].last && is_work(last) && last->previous == lists[i].last)
            return work_of(last);
    }
    return NULL;
}

/* A request that is queued from its own completion is the same request, and not a new one at its address. */
#define WATCHED_DONE(index)                                        \
    static void work_done_##index(struct work *work, int status) { \
        const struct work *outer = completing;                     \
        completing = work;                                         \
        done_functions[index](work, status);                       \
        completing = outer;                                        \
    }
WATCHED_DONE(0)
WATCHED_DONE(1)
WATCHED_DONE(2)
WATCHED_DONE(3)
WATCHED_DONE(4)
WATCHED_DONE(5)

static void watch_completion(struct work *work) {
    static done_function *const watched[DONE_FUNCTIONS_MAX] = {work_done_0, work_done_1, work_done_2,
                                                               work_done_3, work_done_4, work_done_5};
    if (!range_holds(&libuv, (uint64_t)work->run) || !range_holds(&libuv, (uint64_t)work->done)) return;
    for (int i = 0; i < DONE_FUNCTIONS_MAX; i++) {
        if (!done_functions[i]) done_functions[i] = work->done;
        if (done_functions[i] != work->done) continue;
        work->done = watched[i];
        return;
    }
}

static __attribute__((noinline)) int lock_pool(pthread_mutex_t *mutex) {
    int error = real.lock(mutex);
    for (int i = 0; !error && i < LISTS; i++) lists[i].last = lists[i].head->previous;
    return error;
}

HIDDEN int unlock_pool(pthread_mutex_t *mutex);
CALLBACK(unlock_pool, 1);
int hook_unlock_pool(pthread_mutex_t *mutex, struct registers caller) {
    struct work *taken = taken_work(), *added = taken ? NULL : added_work();
    note_firsts();
    if (!recording()) return real.unlock(mutex);
    /* The time comes before any thread can take the work, but the pool does not wait for the stack. */
    uint64_t ticks = added ? recorder_stamp() : 0;
    if (added) watch_completion(added);
    int error = real.unlock(mutex);
    if (added) {
        record_event((struct event){.type = RECORD_WORK_QUEUED,
                                    .ticks = ticks,
                                    .address = (uint64_t)added,
                                    .use = added == completing ? WORK_CONTINUED : WORK_NEW},
                     &caller);
    } else if (taken || is_working) {
        is_working = taken;
        arch_ticks_fence();
        record_event((struct event){.type = RECORD_WORK_TAKEN, .address = (uint64_t)taken}, NULL);
    }
    return error;
}

static int on_lock(pthread_mutex_t *mutex) {
    return unlikely(mutex == pool_mutex) ? lock_pool(mutex) : real.lock(mutex);
}

static int on_unlock(pthread_mutex_t *mutex) {
    return unlikely(mutex == pool_mutex) ? unlock_pool(mutex) : real.unlock(mutex);
}

static struct rebinding choose_lock_hook(const char *name) {
    if (!strcmp(name, "pthread_mutex_lock")) return (struct rebinding){real.lock, on_lock, false};
    if (!strcmp(name, "pthread_mutex_unlock")) return (struct rebinding){real.unlock, on_unlock, false};
    return (struct rebinding){0};
}

static struct rebinding choose_start_hook(const char *name) {
    if (!strcmp(name, "pthread_mutex_init")) return (struct rebinding){real.mutex_init, on_mutex_init, false};
    if (!strcmp(name, "sem_init")) return (struct rebinding){real.sem_init, on_sem_init, false};
    return (struct rebinding){0};
}

void uv_pool_watch(void) {
    const struct link_map *object = symbol_from(loaded_objects(), "uv_queue_work").object;
    real.mutex_init = symbol_find("pthread_mutex_init");
    real.lock = symbol_find("pthread_mutex_lock");
    real.unlock = symbol_find("pthread_mutex_unlock");
    real.sem_init = symbol_find("sem_init");
    if (!object || !real.mutex_init || !real.lock || !real.unlock || !real.sem_init) return;
    libuv = object_range(object);
    if (rebind_imports(object, choose_lock_hook)) rebind_imports(object, choose_start_hook);
}
