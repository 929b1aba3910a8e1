#include "preload/process/isolated_call.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/arch/stubs.h"
#include "preload/base.h"
#include "preload/process/libc.h"
#include "preload/process/sandbox.h"

HIDDEN int call_on_stack(int (*function)(void *), void *argument, void *stack_top);
HIDDEN_STUB("call_on_stack", ARCH_CALL_ON_STACK);

enum {
    STACK_BYTES = 128 << 10,
    SIGNAL_SET_BYTES = 8,
    DESCRIPTORS_NEEDED = 3,
    HELPER_FLAGS = CLONE_VM | CLONE_VFORK
};

struct job {
    int (*work)(void *);
    void *argument;
    int result;
};

static THREAD_LOCAL bool is_isolated;
static atomic_bool helper_forbidden;
static void *_Atomic spare_stack;

void isolated_call_forbid_helper(void) { helper_forbidden = true; }
void isolated_call_after_fork(void) { helper_forbidden = false; }

static bool has_free_descriptors(void) {
    int fds[DESCRIPTORS_NEEDED];
    bool enough = true;
    for (int i = 0; i < DESCRIPTORS_NEEDED; i++) enough &= (fds[i] = sys_open("/", O_PATH)) != -EMFILE;
    for (int i = 0; i < DESCRIPTORS_NEEDED; i++)
        if (fds[i] >= 0) sys_close(fds[i]);
    return enough;
}

static int helper_main(void *data) {
    struct job *job = data;
    if (!has_free_descriptors()) {
        /* The lowest ones, as the limit may be very low. The program's own table is not touched. */
        for (int fd = 0; fd <= DESCRIPTORS_NEEDED; fd++)
            if (fd != STDERR_FILENO) sys_close(fd);
        struct rlimit limit = {0};
        SYS_CALL(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, &limit);
        limit.rlim_cur = limit.rlim_max;
        SYS_CALL(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, 0);
    }
    job->result = job->work(job->argument);
    return 0;
}

static bool run_in_helper(struct job *job, void *stack_top) {
    if (helper_forbidden || (is_single_threaded() && has_free_descriptors())) return false;
    if (!sandbox_allows(SYS_clone, HELPER_FLAGS) || !sandbox_allows(SYS_exit, 0) ||
        !sandbox_allows(SYS_wait4, 1))
        return false;
    int pid = clone(helper_main, stack_top, HELPER_FLAGS, job);
    if (pid > 0) SYS_CALL(SYS_wait4, pid, 0, __WCLONE);
    return pid > 0;
}

int isolated_call(int (*work)(void *), void *argument) {
    if (is_isolated) return work(argument);
    sandbox_check();
    uint8_t *stack = atomic_exchange(&spare_stack, NULL);
    if (!stack && !(stack = sys_map_private(STACK_BYTES))) return sandbox_mapping_error();

    int saved_errno = errno;
    uint64_t all = UINT64_MAX, before = 0;
    bool is_masked = !SYS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, SIGNAL_SET_BYTES);
    is_isolated = true;
    struct job job = {work, argument, -EINTR};
    if (!is_masked || !run_in_helper(&job, stack + STACK_BYTES))
        job.result = call_on_stack(work, argument, stack + STACK_BYTES);
    is_isolated = false;
    if (is_masked) SYS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &before, 0, SIGNAL_SET_BYTES);
    errno = saved_errno;

    if ((stack = atomic_exchange(&spare_stack, stack))) sys_unmap_private(stack, STACK_BYTES);
    return job.result;
}
