#include "preload/process/collector.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/process/log.h"
#include "preload/process/process.h"

enum { STACK_BYTES = 32 << 10, SIGNAL_SET_BYTES = 8, DESCRIPTORS_TRIED = 4096, DESCRIPTORS_MIN = 16 };

struct launch {
    char program[PATH_MAX];
    uint8_t *stack_top;
    bool has_failed; /* as it does where the command's C library is missing */
};

/* A library that was copied to /tmp must not run what another user has put beside it. */
static bool find_program(char out[PATH_MAX]) {
    /* The build folder, the link that `make install` leaves, and a prefix that was filled by hand. */
    static const char *const places[] = {"memtrack", "memtrack/collector", "../bin/memtrack"};
    const char *library = process.own_path;
    size_t home = process_home_length();
    struct stat own, status;
    if (!home || sys_stat(library, &own)) return false;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        struct text path = text_over(out, PATH_MAX);
        text_add_bytes(&path, library, home);
        text_add(&path, places[i]);
        if (!sys_stat(out, &status) && S_ISREG(status.st_mode) && status.st_uid == own.st_uid) return true;
    }
    return false;
}

static int become_collector(void *data) {
    struct launch *launch = data;
    SYS_CALL(SYS_setsid);
    SYS_CALL(SYS_chdir, process.run.folder);
    if (SYS_CALL(SYS_close_range, 0, ~0U, 0))
        for (int fd = 0; fd < DESCRIPTORS_TRIED; fd++) sys_close(fd);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) SYS_CALL(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    const char *arguments[] = {"memtrack", "collect", process.run.folder, NULL}, *environment[] = {NULL};
    SYS_CALL(SYS_execve, launch->program, arguments, environment);
    launch->has_failed = true;
    return 1;
}

static int start_orphan(void *data) {
    struct launch *launch = data;
    int pid = clone(become_collector, launch->stack_top, CLONE_VM | CLONE_VFORK | SIGCHLD, data);
    if (pid < 0 || launch->has_failed) return 1;
    process.run.control->scan.tracer_namespace = process.identity.pid_namespace;
    process.run.control->scan.tracer_pid = (uint32_t)pid;
    return 0;
}

/* An orphan is handed to the nearest subreaper, or to pid 1. */
static bool would_adopt_it(void) {
    int subreaper = 0;
    SYS_CALL(SYS_prctl, PR_GET_CHILD_SUBREAPER, &subreaper);
    return subreaper || process.identity.pid == 1;
}

/* It would inherit the program's filters and limits. */
static bool would_be_confined(void) {
    struct rlimit descriptors = {0};
    SYS_CALL(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, &descriptors);
    return sys_gate || descriptors.rlim_max < DESCRIPTORS_MIN;
}

void collector_start(void) {
    struct launch launch;
    uint8_t *stacks = NULL;
    if (would_adopt_it() || would_be_confined() || !find_program(launch.program) ||
        !(stacks = sys_map_private(2L * STACK_BYTES))) {
        if (process.settings.debug) log_line("no collector: each thread drains its own ring");
        return;
    }
    launch.stack_top = stacks + STACK_BYTES;
    launch.has_failed = false;
    uint64_t all = UINT64_MAX, before = 0;
    SYS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, SIGNAL_SET_BYTES);
    int pid = clone(start_orphan, stacks + 2L * STACK_BYTES, CLONE_VM | CLONE_VFORK, &launch), status = 1;
    if (pid > 0) SYS_CALL(SYS_wait4, pid, &status, __WCLONE);
    SYS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &before, 0, SIGNAL_SET_BYTES);
    sys_unmap_private(stacks, 2L * STACK_BYTES);
    if (status == 0) process.run.control->collector_beat_ns = sys_clock_ns(CLOCK_MONOTONIC);
    if (process.settings.debug)
        log_line(status ? "could not start " : "started ", launch.program, " as the collector");
}
