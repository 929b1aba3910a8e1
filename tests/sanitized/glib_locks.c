/*
 * GLib's locks use futexes, and the system's GLib is not built for ThreadSanitizer, which so cannot see them.
 * The linker sends the project's calls through these functions, which tell it what each call orders.
 */
#include <glib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl37-c,cert-dcl51-cpp) */
void __tsan_acquire(void *address);
void __tsan_release(void *address);

/* build.mk takes the names to wrap from the lines that start with WRAP. */
#define WRAP(name, result, parameters) \
    result __real_##name parameters;   \
    result __wrap_##name parameters

#define WRAP_LOCK(name, type)         \
    WRAP(name, void, (type * lock)) { \
        __real_##name(lock);          \
        __tsan_acquire(lock);         \
    }

#define WRAP_UNLOCK(name, type)       \
    WRAP(name, void, (type * lock)) { \
        __tsan_release(lock);         \
        __real_##name(lock);          \
    }

WRAP_LOCK(g_mutex_lock, GMutex)
WRAP_UNLOCK(g_mutex_unlock, GMutex)
WRAP_LOCK(g_rw_lock_writer_lock, GRWLock)
WRAP_UNLOCK(g_rw_lock_writer_unlock, GRWLock)
WRAP_LOCK(g_rw_lock_reader_lock, GRWLock)
WRAP_UNLOCK(g_rw_lock_reader_unlock, GRWLock)

WRAP(g_cond_wait, void, (GCond * condition, GMutex *lock)) {
    __tsan_release(lock);
    __real_g_cond_wait(condition, lock);
    __tsan_acquire(lock);
}

WRAP(g_cond_wait_until, gboolean, (GCond * condition, GMutex *lock, gint64 deadline)) {
    __tsan_release(lock);
    gboolean is_signalled = __real_g_cond_wait_until(condition, lock, deadline);
    __tsan_acquire(lock);
    return is_signalled;
}

WRAP(g_once_init_enter, gboolean, (void *place)) {
    gboolean is_first = __real_g_once_init_enter(place);
    __tsan_acquire(place);
    return is_first;
}

WRAP(g_once_init_leave, void, (void *place, gsize value)) {
    __tsan_release(place);
    __real_g_once_init_leave(place, value);
}

WRAP(g_async_queue_push, void, (GAsyncQueue * queue, void *item)) {
    __tsan_release(queue);
    __real_g_async_queue_push(queue, item);
}

WRAP(g_async_queue_pop, void *, (GAsyncQueue * queue)) {
    void *item = __real_g_async_queue_pop(queue);
    __tsan_acquire(queue);
    return item;
}

WRAP(g_async_queue_timeout_pop, void *, (GAsyncQueue * queue, guint64 timeout)) {
    void *item = __real_g_async_queue_timeout_pop(queue, timeout);
    if (item) __tsan_acquire(queue);
    return item;
}

/* A queue allocates and frees its nodes under its own lock, between the calls above. */
const char *__tsan_default_suppressions(void) { return "race:g_queue_pop_tail\n"; }
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl37-c,cert-dcl51-cpp) */
