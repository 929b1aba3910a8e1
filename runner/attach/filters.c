#include "runner/attach/filters.h"

#include <linux/audit.h>
#include <sched.h>
#include <sys/ptrace.h>

#include "common/clock.h"
#include "common/proc_status.h"
#include "common/seccomp_filter.h"
#include "common/sys.h"

#define NEEDED(name, ...)                        \
    {                                            \
#name, SYS_##name, true, { __VA_ARGS__ } \
    }
/* These may fail, but must not kill. */
#define USED(name, ...)                           \
    {                                             \
#name, SYS_##name, false, { __VA_ARGS__ } \
    }

/* clang-format off */
static const struct call {
    const char *name;
    int number;
    bool is_needed;
    uint64_t arguments[6];
} calls[] = {
    NEEDED(openat, AT_FDCWD, 1, O_RDWR | O_CREAT), NEEDED(read, 3), NEEDED(close, 3), NEEDED(fstat, 3),
    NEEDED(newfstatat, 3), NEEDED(mmap, 0, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE),
    NEEDED(mmap, 0, 1, PROT_READ | PROT_WRITE, MAP_SHARED), NEEDED(mprotect, 0, 1, PROT_READ | PROT_WRITE),
    NEEDED(munmap, 0), NEEDED(futex, 0), NEEDED(getpid, 0), NEEDED(gettid, 0), NEEDED(madvise, 0),
    USED(clone, CLONE_VM | CLONE_VFORK), USED(brk, 0), USED(close_range, 0), USED(exit, 0), USED(faccessat, 0),
    USED(fallocate, 3), USED(fstatfs, 3), USED(ftruncate, 3), USED(getcwd, 0), USED(geteuid, 0),
    USED(getppid, 0), USED(getrusage, 0), USED(kill, 0), USED(mremap, 0), USED(msync, 0), USED(ppoll, 0),
    USED(prctl, 0), USED(pread64, 3), USED(prlimit64, 0), USED(process_vm_readv, 0), USED(pwrite64, 3),
    USED(readlinkat, 0), USED(renameat, 0), USED(rt_sigprocmask, 0), USED(sendfile, 3), USED(statfs, 0),
    USED(symlinkat, 0), USED(tgkill, 0), USED(unlinkat, 0), USED(wait4, 0), USED(write, 3),
};
/* clang-format on */

GPtrArray *filters_read(pid_t tid) {
    g_autofree char *id = g_strdup_printf("%d", tid);
    g_autoptr(GPtrArray) filters = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    uint64_t mode = 0;
    proc_status_number(id, "Seccomp", &mode);
    for (long length;
         mode && (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (long)filters->len, NULL)) > 0;) {
        GArray *steps = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct sock_filter)), (guint)length);
        ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (long)filters->len, steps->data);
        g_ptr_array_add(filters, steps);
    }
    return mode && !filters->len ? NULL : g_steal_pointer(&filters);
}

static bool allows(const GArray *steps, const struct call *call) {
    struct seccomp_data data = {call->number, ARCH_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE, 0, {0}};
    memcpy(data.args, call->arguments, sizeof data.args);
    uint32_t action = seccomp_filter_run((const struct sock_filter *)steps->data, steps->len, &data) &
                      SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
           (action == SECCOMP_RET_ERRNO && !call->is_needed);
}

char *filters_explain(const GPtrArray *filters) {
    if (!filters)
        return g_strdup(
            "it has a seccomp filter, which could kill it, and only root outside any filter may read one");
    for (guint i = 0; i < filters->len; i++)
        for (const struct call *call = calls; call < calls + G_N_ELEMENTS(calls); call++)
            if (!allows(filters->pdata[i], call))
                return g_strdup_printf("its seccomp filter forbids %s, which attaching needs", call->name);
    return NULL;
}
