#include "runner/scan/tracee.h"

#include <elf.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "common/proc_status.h"
#include "runner/scan/remote.h"

enum { STOP_PATIENCE_MS = 2000, LOOK_AGAIN_US = 20, TIMEOUT_ARGUMENT = 3, STAT_PROCESSOR = 39 };

struct job {
    void (*work)(void *context);
    void *context;
};

static void *run_job(void *data) {
    const struct job *job = data;
    job->work(job->context);
    return NULL;
}

void with_tracer(void (*work)(void *context), void *context) {
    g_thread_join(g_thread_new("tracer", run_job, &(struct job){work, context}));
}

static struct sleep read_sleep(pid_t tid) {
    enum { WORDS = 9 };
    g_autofree char *text = remote_file((uint32_t)tid, "syscall");
    g_auto(GStrv) words = g_strsplit(text ? text : "", " ", 0);
    if (g_strv_length(words) != WORDS) return (struct sleep){.call = -1};
    return (struct sleep){strtol(words[0], NULL, 10), strtoull(words[1], NULL, 16),
                          strtoull(words[WORDS - 1], NULL, 16)};
}

static bool waits_for_events(long call) {
#ifdef SYS_epoll_wait
    if (call == SYS_epoll_wait) return true;
#endif
    return call == SYS_epoll_pwait;
}

/* When a thread last ran, in milliseconds on its processor's own clock; or 0. */
static double last_ran_ms(pid_t tid) {
    g_autofree char *text = remote_file((uint32_t)tid, "sched");
    const char *line = text ? strstr(text, "\nse.exec_start") : NULL,
               *colon = line ? strchr(line, ':') : NULL;
    return colon ? g_ascii_strtod(colon + 1, NULL) : 0;
}

/* The kernel does not keep what is left of this call's timeout. Returns -1 if it cannot be worked out. */
static double slept_ms(pid_t tid) {
    double since = last_ran_ms(tid);
    cpu_set_t own, its;
    CPU_ZERO(&its);
    CPU_SET(remote_stat((uint32_t)tid, STAT_PROCESSOR), &its);
    if (!since || sched_getaffinity(0, sizeof own, &own) || sched_setaffinity(0, sizeof its, &its)) return -1;
    sched_yield();
    double now = last_ran_ms((pid_t)SYS_CALL(SYS_gettid));
    sched_setaffinity(0, sizeof own, &own);
    return MAX(now - since, 0);
}

/* A call that cannot be repeated fails, as it does after SIGSTOP. */
static void mend_call(struct thread_state *state, double slept) {
    long call = thread_broken_call(state);
    if (!thread_call_would_fail(state) || call == SYS_close || call == SYS_connect) return;
    uint64_t *timeout = waits_for_events(call) ? thread_call_argument(state, TIMEOUT_ARGUMENT) : NULL;
    if (timeout && (int)*timeout > 0) {
        if (slept < 0 && waits_for_events(state->sleep.call)) return;
        *timeout = (uint64_t)MAX((int)*timeout - (int64_t)MAX(slept, 0), 1);
    }
    thread_repeat_call(state);
    tracee_store(state);
}

/* A signal that has been waited for would be lost if the tracer died, so the stop is only looked at. */
static int await_stop(pid_t tid) {
    for (uint64_t deadline = sys_deadline(STOP_PATIENCE_MS); sys_coarse_ns() < deadline;) {
        siginfo_t change = {0};
        if (waitid(P_PID, (id_t)tid, &change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL)) return -ESRCH;
        if (!change.si_pid) {
            /* A process's first thread is not reported while others live. */
            if (remote_state((uint32_t)tid) == 'Z') return -ESRCH;
            g_usleep(LOOK_AGAIN_US);
            continue;
        }
        if (change.si_code != CLD_TRAPPED) return -ESRCH;
        if (change.si_status >> 8 == PTRACE_EVENT_STOP) return 0;
        ptrace(PTRACE_INTERRUPT, tid, 0, 0);
        ptrace(PTRACE_CONT, tid, 0, change.si_status);
    }
    return -ETIMEDOUT;
}

static uint64_t count_sleeps(pid_t tid) {
    char id[16];
    g_snprintf(id, sizeof id, "%d", tid);
    uint64_t count = 0;
    proc_status_number(id, "voluntary_ctxt_switches", &count);
    return count;
}

int tracee_stop(pid_t tid, struct thread_state *out) {
    if (ptrace(PTRACE_SEIZE, tid, 0, 0)) {
        int error = errno;
        return strchr("ZX", remote_state((uint32_t)tid)) ? -ESRCH : -error;
    }
    uint64_t sleeps = count_sleeps(tid);
    *out = (struct thread_state){.tid = tid, .sleep = read_sleep(tid)};
    double slept = waits_for_events(out->sleep.call) ? slept_ms(tid) : -1;
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    int error = await_stop(tid);
    if (error) return error;
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){&out->registers, sizeof out->registers}))
        return -errno;
    /* The stop is one more sleep. After any other, the call is a new one that has all its time left. */
    mend_call(out, slept > 0 && count_sleeps(tid) > sleeps + 1 ? 0 : slept);
    return 0;
}

int tracee_store(const struct thread_state *state) {
    struct iovec registers = {(void *)&state->registers, sizeof state->registers};
    return ptrace(PTRACE_SETREGSET, state->tid, NT_PRSTATUS, &registers) ? -errno : 0;
}

void tracee_release(const struct thread_state *state) { ptrace(PTRACE_DETACH, state->tid, 0, 0); }

char *tracee_explain(uint32_t proc_id, int error, enum tracing_purpose purpose) {
    if (error == -ESRCH) return g_strdup("it has ended");
    if (error == -ETIMEDOUT) return g_strdup("one of its threads is stuck in the kernel, and would not stop");
    char id[16];
    g_snprintf(id, sizeof id, "%u", proc_id);
    uint64_t tracer = 0;
    if (proc_status_number(id, "TracerPid", &tracer) && tracer)
        return g_strdup_printf("process %u traces it already, as a debugger does. Detach that first",
                               (unsigned)tracer);
    if (error == -ENOEXEC) return g_strdup("its libc has no room for memtrack's code, or may not be changed");
    g_autofree char *scope = NULL;
    if (g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL) && *scope != '0')
        return g_strdup_printf("Yama's ptrace_scope is %c. %s", *scope,
                               *scope > '2' ? "That forbids all tracing until the machine restarts"
                               : purpose == TO_ATTACH
                                   ? "Attach as root, or run `sysctl kernel.yama.ptrace_scope=0`"
                               : *scope == '1' ? "Start the program with --retainers 1, or scan as root"
                                               : "Scan as root");
    return g_strdup_printf(
        "the kernel refused ptrace: %s. That needs the program's own user or CAP_SYS_PTRACE, and no seccomp "
        "filter against it",
        g_strerror(-error));
}
