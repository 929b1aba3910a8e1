/*
 * The hooks that see a program change the conditions that memtrack works under: its seccomp filters, its
 * clock, its signal stack, its children's pid namespace, and a thread's name. Each call can also come through
 * `syscall`.
 */
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "preload/arch/stubs.h"
#include "preload/hooks/next.h"
#include "preload/process/environment.h"
#include "preload/process/isolated_call.h"
#include "preload/process/sandbox.h"
#include "preload/record/start.h"

#ifndef SECCOMP_FILTER_FLAG_NEW_LISTENER
#define SECCOMP_FILTER_FLAG_NEW_LISTENER (1UL << 3) /* Linux 5.0 */
#endif

enum { ARGUMENTS = 6, NAME_LENGTH_MAX = 15 };

struct call {
    long number;
    long arguments[ARGUMENTS];
};

static void record_thread_name(pthread_t thread, const char *name) {
    if (!recording()) return;
    record_metadata(&(struct metadata){
        .kind = METADATA_THREAD_NAME,
        .text = {name, strnlen(name, NAME_LENGTH_MAX)},
        .thread = {.tid = thread_id_of(thread)},
    });
}

static bool is_prctl(const struct call *call, int option) {
    return call->number == SYS_prctl && (int)call->arguments[0] == option;
}

/* NULL for a call that installs nothing. Libraries pass bad arguments to find out what the kernel supports.
 */
static const struct sock_fprog *filter_of(const struct call *call) {
    const long *given = call->arguments;
    bool by_seccomp = call->number == SYS_seccomp, by_prctl = is_prctl(call, PR_SET_SECCOMP);
    if ((by_seccomp && (int)given[0] == SECCOMP_SET_MODE_STRICT && !given[1] && !given[2]) ||
        (by_prctl && given[1] == SECCOMP_MODE_STRICT))
        return &sandbox_strict_mode;
    bool installs = (by_seccomp && (int)given[0] == SECCOMP_SET_MODE_FILTER) ||
                    (by_prctl && given[1] == SECCOMP_MODE_FILTER);
    return installs ? (const struct sock_fprog *)given[2] : NULL;
}

/* With this flag alone, a positive result is the thread that could not take the filter. */
static bool was_installed(const struct call *call, long result) {
    long flags = call->number == SYS_seccomp ? call->arguments[1] : 0;
    return !result || (result > 0 && (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER));
}

static void before(const struct call *call) {
    const long *given = call->arguments;
    if ((call->number == SYS_unshare && (given[0] & CLONE_NEWPID)) ||
        (call->number == SYS_setns && (!(int)given[1] || (given[1] & CLONE_NEWPID))))
        isolated_call_forbid_helper();

    const struct sock_fprog *filter = filter_of(call);
    /* Strict mode switches the counter off too, and the kernel's clock can need a system call. */
    bool loses_clock = (is_prctl(call, PR_SET_TSC) && given[1] == PR_TSC_SIGSEGV) ||
                       filter == &sandbox_strict_mode || (filter && process.clock == CLOCK_BY_KERNEL);
    if ((filter || loses_clock) && recording()) {
        record_clock();
        if (loses_clock) ticks_switch_to_estimates();
    }
    if (!filter) return;
    if (recording()) recorder_prepare_for_confinement();
    environment_make_room_for_sandbox();
    sandbox_change_begin();
}

static long after(const struct call *call, long result) {
    const long *given = call->arguments;
    const struct sock_fprog *filter = filter_of(call);
    if (filter) sandbox_change_end(was_installed(call, result) ? filter : NULL);
    if (result) return result;

    if (is_prctl(call, PR_SET_NAME)) record_thread_name(pthread_self(), (const char *)given[1]);
    const stack_t *stack = call->number == SYS_sigaltstack ? (const stack_t *)given[0] : NULL;
    if (stack)
        current_thread.bounds.signal_stack =
            (struct range){(uint64_t)stack->ss_sp, stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size};
    return 0;
}

#define WATCHED(call, real) (before(call), after(call, real))
#define CALL(number, ...) (&(struct call){number, {__VA_ARGS__}})

static long watched_syscall(long number, long a, long b, long c, long d, long e, long f) {
    return WATCHED(CALL(number, a, b, c, d, e, f), NEXT(syscall)(number, a, b, c, d, e, f));
}

BEFORE(syscall);
void *before_syscall(long number) {
    bool is_watched = number == SYS_seccomp || number == SYS_prctl || number == SYS_sigaltstack ||
                      number == SYS_unshare || number == SYS_setns;
    return is_watched ? (void *)watched_syscall : next_function(HOOK_syscall);
}

EXPORT int prctl(int option, ...) {
    struct call call = {SYS_prctl, {option}};
    long *given = call.arguments;
    va_list rest;
    va_start(rest, option);
    for (size_t i = 1; i <= 4; i++) given[i] = va_arg(rest, long);
    va_end(rest);
    return (int)WATCHED(&call, NEXT(prctl)(option, given[1], given[2], given[3], given[4]));
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    return (int)WATCHED(CALL(SYS_sigaltstack, (long)stack), NEXT(sigaltstack)(stack, old));
}

EXPORT int unshare(int flags) { return (int)WATCHED(CALL(SYS_unshare, flags), NEXT(unshare)(flags)); }
EXPORT int setns(int fd, int type) { return (int)WATCHED(CALL(SYS_setns, fd, type), NEXT(setns)(fd, type)); }

EXPORT int pthread_setname_np(pthread_t thread, const char *name) {
    __typeof__(&pthread_setname_np) next = next_function_of_any_object(HOOK_pthread_setname_np);
    int error = next ? next(thread, name) : ENOSYS;
    if (!error) record_thread_name(thread, name);
    return error;
}
