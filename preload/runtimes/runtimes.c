#include "preload/runtimes/runtimes.h"

#include "preload/base.h"
#include "preload/runtimes/runtime.h"

#define RUNTIME(name) extern HIDDEN const struct runtime name##_runtime;
#include "preload/runtimes/list.h"

static const struct runtime *const known[] = {
#define RUNTIME(name) &name##_runtime,
#include "preload/runtimes/list.h"
    NULL};

static const struct runtime *present[sizeof known / sizeof(void *)]; /* ends in NULL */

#define EACH_WITH(member)                                            \
    for (const struct runtime *const *each = present; *each; each++) \
        if ((*each)->member)

void runtimes_start(void) {
    size_t count = 0;
    for (const struct runtime *const *each = known; *each; each++)
        if ((*each)->detect()) present[count++] = *each;
    EACH_WITH(start)(*each)->start();
}

void runtimes_after_fork(void) { EACH_WITH(after_fork)(*each)->after_fork(); }

void runtimes_saw_open(const char *path) { EACH_WITH(saw_open)(*each)->saw_open(path); }

void runtimes_saw_readlink(const char *path) { EACH_WITH(saw_readlink)(*each)->saw_readlink(path); }

void runtimes_before_unmap(void) { EACH_WITH(before_unmap)(*each)->before_unmap(); }

bool runtimes_explain_reservation(void) {
    bool explained = false;
    EACH_WITH(explains_reservation) explained |= (*each)->explains_reservation();
    return explained;
}

uint64_t runtimes_torn_down_since(void) {
    uint64_t ticks = 0;
    EACH_WITH(torn_down_since) ticks = ticks ? ticks : (*each)->torn_down_since();
    return ticks;
}
