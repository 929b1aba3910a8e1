#include "preload/runtimes/python/python_exit.h"

#include <signal.h>
#include <string.h>

#include "preload/process/rebind.h"
#include "preload/record/residency.h"
#include "preload/record/start.h"
#include "preload/runtimes/python/python_api.h"
#include "preload/runtimes/python/python_frames.h"

enum { PATIENCE_MS = 1000 };

static _Atomic uint64_t began, ends_by_ns;

static COLD void notice(void) {
    if (!recording()) return;
    if (!began) {
        residency_hold_exit();
        residency_await_sample();
        began = ticks_now();
    }
    ends_by_ns = sys_deadline(PATIENCE_MS);
    if (!current_thread.depth) python_frames_await_readers();
}

void python_exit_notice(void) {
    if (unlikely(python.is_finalizing()))
        notice();
    else if (unlikely(atomic_load_explicit(&began, memory_order_relaxed)))
        began = 0;
}

static __typeof__(&sigaction) next_sigaction;

static int on_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    python_exit_notice();
    return next_sigaction(number, action, old);
}

static struct rebinding choose(const char *name) {
    return strcmp(name, "sigaction") != 0 ? (struct rebinding){0}
                                          : (struct rebinding){next_sigaction, on_sigaction, false};
}

void python_exit_watch(void) {
    next_sigaction = symbol_find("sigaction");
    if (next_sigaction) rebind_imports(python.object, choose);
}

uint64_t python_exit_began(void) { return began && sys_coarse_ns() < ends_by_ns ? began : 0; }
