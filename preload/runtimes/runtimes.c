#include "preload/runtimes/runtimes.h"

#include "preload/process/rebind.h"
#include "preload/record/start.h"
#include "preload/runtimes/runtime.h"

#define RUNTIME(name) extern HIDDEN const struct runtime name##_runtime;
#include "preload/runtimes/list.h"

static const struct runtime *const known[] = {
#define RUNTIME(name) &name##_runtime,
#include "preload/runtimes/list.h"
    NULL};

static atomic_bool is_present[sizeof known / sizeof(void *)];

#define EACH_WITH(member)                                          \
    for (const struct runtime *const *each = known; *each; each++) \
        if (is_present[each - known] && (*each)->member)

/* The one that dlopen has brought, or is bringing. The loader's lock guards it. */
static struct {
    size_t index;
    struct object_ends own;
} late;

static void start_late(int count, char **arguments, char **environment) {
    late.own.start(count, arguments, environment);
    if (!recording()) return;
    int saved_errno = errno;
    current_thread.ignoring++;
    known[late.index]->start();
    is_present[late.index] = true;
    current_thread.ignoring--;
    errno = saved_errno;
}

static void stop_late(void) {
    late.own.stop();
    if (atomic_exchange(&is_present[late.index], false)) known[late.index]->stop();
}

void runtimes_saw_loading(const struct link_map *object) {
    for (size_t i = 0; known[i]; i++) {
        const char *name = is_present[i] ? NULL : known[i]->library_symbol;
        if (name && symbol_in(object, name).object && symbol_from(loaded_objects(), name).object == object &&
            rebind_ends(object, (struct object_ends){start_late, stop_late}, &late.own))
            late.index = i;
    }
}

void runtimes_start(void) {
    for (size_t i = 0; known[i]; i++) is_present[i] = known[i]->detect();
    EACH_WITH(start)(*each)->start();
}

static void saw_thread(void) { EACH_WITH(saw_thread)(*each)->saw_thread(); }

void runtimes_attach(void) {
    for (size_t i = 0; known[i]; i++) is_present[i] = known[i]->attach && known[i]->detect();
    EACH_WITH(attach)(*each)->attach();
    on_thread_start = saw_thread;
    /* This thread has recorded already. */
    saw_thread();
}

void runtimes_detach(void) { EACH_WITH(detach)(*each)->detach(); }

bool runtimes_have_allocator_in(const struct link_map *object) {
    for (size_t i = 0; known[i]; i++)
        if (known[i]->hooks_allocator && symbol_in(object, known[i]->library_symbol).object) return true;
    return false;
}

void runtimes_saw_region(void) { EACH_WITH(saw_region)(*each)->saw_region(); }

void runtimes_after_fork(void) { EACH_WITH(after_fork)(*each)->after_fork(); }

void runtimes_saw_open(const char *path) { EACH_WITH(saw_open)(*each)->saw_open(path); }

void runtimes_saw_readlink(const char *path) { EACH_WITH(saw_readlink)(*each)->saw_readlink(path); }

void runtimes_before_unmap(void) { EACH_WITH(before_unmap)(*each)->before_unmap(); }

bool runtimes_explain_reservation(uint64_t caller) {
    bool explained = false;
    EACH_WITH(explains_reservation) explained |= (*each)->explains_reservation(caller);
    return explained;
}

uint64_t runtimes_torn_down_since(void) {
    uint64_t ticks = 0;
    EACH_WITH(torn_down_since) ticks = ticks ? ticks : (*each)->torn_down_since();
    return ticks;
}
