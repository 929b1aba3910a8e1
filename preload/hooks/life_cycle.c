#include "preload/hooks/life_cycle.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/arch/stubs.h"
#include "preload/hooks/next.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/sandbox.h"
#include "preload/process/symbols.h"
#include "preload/record/ending.h"
#include "preload/record/residency.h"
#include "preload/record/scanning.h"
#include "preload/record/start.h"
#include "preload/runtimes/runtimes.h"

void life_cycle_exit_begun(void *unused) {
    (void)unused;
    if (!recording()) return;
    sandbox_check_now(SANDBOX_PATIENCE_MS);
    if (process_is_vfork_child()) return;
    uint64_t ticks = runtimes_torn_down_since();
    if (!ticks) {
        residency_hold_exit();
        residency_await_sample();
    }
    record_metadata(&(struct metadata){
        .kind = METADATA_EXIT_BEGUN, .ticks = ticks, .exit = {residency_exit_held_from()}});
    scanning_at_exit(NULL);
}

BEFORE(exit);
void *before_exit(void) {
    life_cycle_exit_begun(NULL);
    return next_function(HOOK_exit);
}

void life_cycle_watch_main(void) {
    int (*at_thread_exit)(void (*)(void *), void *, void *) = symbol_find("__cxa_thread_atexit_impl");
    /* It allocates, and an allocator in the program may not be ready for that. */
    if (at_thread_exit && !allocator_libraries.bypass_hooks)
        at_thread_exit(life_cycle_exit_begun, NULL, &process);
}

void life_cycle_watch_end(void) {
    static atomic_bool is_watched;
    if (atomic_exchange(&is_watched, true)) return;
#if !ON_MUSL
    NEXT(on_exit)(process_end_after_handlers, NULL);
#endif
    at_quick_exit(process_end_abruptly);
}

#if ON_MUSL
/* musl runs destructors after all handlers, and those of a preloaded library last. */
__attribute__((destructor)) static void end_after_destructors(void) { process_end_after_handlers(0, NULL); }
#endif

/* A library's constructor can run before memtrack's, and the handler that is registered first runs last. */
BEFORE(on_exit);
void *before_on_exit(void) {
    life_cycle_watch_end();
    return next_function(HOOK_on_exit);
}

BEFORE(__cxa_atexit);
void *before___cxa_atexit(void) {
    life_cycle_watch_end();
    return next_function(HOOK___cxa_atexit);
}

EXPORT void _exit(int status) {
    process_end_abruptly();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) {
    process_end_abruptly();
    NEXT(_Exit)(status);
    __builtin_unreachable();
}

/* A child that a signal killed could not note its own end. */
static void record_killed(pid_t pid) {
    if (!recording()) return;
    record_metadata(
        &(struct metadata){.kind = METADATA_GONE,
                           .child = {.pid = (uint64_t)pid, .pid_namespace = process.identity.pid_namespace}});
}

/* Runs `call`, which fills in `status`. */
#define WAIT(status, call)                                               \
    ({                                                                   \
        int own_status = 0;                                              \
        if (!(status)) (status) = &own_status;                           \
        pid_t reaped = (call);                                           \
        if (reaped > 0 && WIFSIGNALED(*(status))) record_killed(reaped); \
        reaped;                                                          \
    })

EXPORT pid_t wait(int *status) { return WAIT(status, NEXT(wait)(status)); }

EXPORT pid_t waitpid(pid_t pid, int *status, int options) {
    return WAIT(status, NEXT(waitpid)(pid, status, options));
}

EXPORT pid_t wait3(int *status, int options, struct rusage *usage) {
    return WAIT(status, NEXT(wait3)(status, options, usage));
}

EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
    return WAIT(status, NEXT(wait4)(pid, status, options, usage));
}

EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
    int result = NEXT(waitid)(type, id, info, options);
    if (!result && info && info->si_pid && (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        record_killed(info->si_pid);
    return result;
}
