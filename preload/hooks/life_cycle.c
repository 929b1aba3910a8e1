/* The hooks that see a process end, a thread get its name, or children move to another pid namespace. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/hooks/next.h"
#include "preload/process/aside.h"
#include "preload/process/log.h"
#include "preload/record/recorder.h"

/* Does nothing in a vfork child. */
__attribute__((destructor)) static void note_exit(void) {
    if (!process_ready() || process.identity.pid != (uint32_t)sys_getpid()) return;
    record_clock();
    record_note(&(struct note){.kind = NOTE_EXIT});
    /* A program that never filled a ring has not noticed yet. Without /proc, its root has changed. */
    struct stat status;
    if (process.started_the_run && sys_stat(process.run.folder, &status) == -ENOENT &&
        !sys_stat("/proc/self", &status) && !atomic_exchange(&process.run.control->loss_reported, 1))
        log_line("the profile folder was removed, so nothing is left of this run");
}

EXPORT void _exit(int status) {
    note_exit();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) {
    note_exit();
    NEXT(_Exit)(status);
    __builtin_unreachable();
}

/* A child that a signal killed could not note its own end. */
static void note_killed(pid_t pid) {
    record_note(&(struct note){
        .kind = NOTE_GONE, .child = {.pid = (uint64_t)pid, .pid_namespace = process.identity.pid_namespace}});
}

/* Runs `call`, which fills in `status`. */
#define WAIT(status, call)                                             \
    ({                                                                 \
        int own_status = 0;                                            \
        if (!(status)) (status) = &own_status;                         \
        pid_t reaped = (call);                                         \
        if (reaped > 0 && WIFSIGNALED(*(status))) note_killed(reaped); \
        reaped;                                                        \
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
        note_killed(info->si_pid);
    return result;
}

EXPORT int unshare(int flags) {
    if (flags & CLONE_NEWPID) aside_forbid_helper();
    return NEXT(unshare)(flags);
}

EXPORT int setns(int fd, int type) {
    if (!type || (type & CLONE_NEWPID)) aside_forbid_helper();
    return NEXT(setns)(fd, type);
}

static void note_name(pthread_t thread, const char *name) {
    enum { NAME_LENGTH_MAX = 15 };
    record_note(&(struct note){
        .kind = NOTE_THREAD_NAME,
        .text = {name, strnlen(name, NAME_LENGTH_MAX)},
        .thread = {.tid = thread_id_of(thread)},
    });
}

EXPORT int pthread_setname_np(pthread_t thread, const char *name) {
    int error = NEXT(pthread_setname_np)(thread, name);
    if (!error) note_name(thread, name);
    return error;
}

EXPORT int prctl(int option, ...) {
    unsigned long arguments[4];
    va_list rest;
    va_start(rest, option);
    for (size_t i = 0; i < 4; i++) arguments[i] = va_arg(rest, unsigned long);
    va_end(rest);
    int result = NEXT(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
    if (!result && option == PR_SET_NAME) note_name(pthread_self(), (const char *)arguments[0]);
    return result;
}
