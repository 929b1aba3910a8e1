/*
 * Confines itself with seccomp, and goes on allocating. Usage: confined HOW [THEN]
 * HOW is prctl, syscall, libseccomp, assembly, no-futex or strict. THEN is thread, fork or exec.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../../common/arch/syscall.h"
#include "../cases/case.h"

enum { BLOCKS = 200000, RULES_MAX = 100 };

static const int for_malloc[] = {SYS_write,  SYS_brk,        SYS_mmap,    SYS_munmap,
                                 SYS_mremap, SYS_mprotect,   SYS_madvise, SYS_getrandom,
                                 SYS_exit,   SYS_exit_group, -1};
static const int for_children[] = {SYS_clone,           SYS_clone3, SYS_rt_sigprocmask, SYS_rt_sigaction,
                                   SYS_set_robust_list, SYS_rseq,   SYS_wait4,          -1};
static const int for_the_loader[] = {SYS_execve,
                                     SYS_openat,
                                     SYS_read,
                                     SYS_pread64,
                                     SYS_newfstatat,
                                     SYS_fstat,
                                     SYS_close,
                                     SYS_set_tid_address,
                                     SYS_prlimit64,
                                     SYS_faccessat,
                                     SYS_getcwd,
#ifdef SYS_arch_prctl
                                     SYS_arch_prctl,
                                     SYS_access,
#endif
                                     -1};
static int allowed[RULES_MAX], allowed_count;

static void allow(const int *calls) {
    while (*calls >= 0) allowed[allowed_count++] = *calls++;
}

static void confine_by_library(void) {
    scmp_filter_ctx filter = need(seccomp_init(SCMP_ACT_KILL_PROCESS));
    for (int i = 0; i < allowed_count; i++) CHECK(!seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0));
    CHECK(!seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) && !seccomp_load(filter));
}

static void confine(const char *how) {
    struct sock_filter rules[2 * RULES_MAX] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    struct sock_fprog filter = {1, rules};
    for (int i = 0; i < allowed_count; i++) {
        rules[filter.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, allowed[i], 0, 1);
        rules[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    }
    rules[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);

    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    if (!strcmp(how, "libseccomp"))
        confine_by_library();
    else if (!strcmp(how, "syscall"))
        CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
    else if (!strcmp(how, "assembly"))
        CHECK(!arch_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter, 0, 0, 0));
    else
        CHECK(!prctl(PR_SET_SECCOMP, strcmp(how, "strict") ? SECCOMP_MODE_FILTER : SECCOMP_MODE_STRICT,
                     &filter));
}

FRAME static void *confined_work(void *unused) {
    for (int i = 0; i < BLOCKS; i++) free(malloc(64));
    return unused;
}

int main(int count, char **arguments) {
    const char *how = arguments[1], *then = count > 2 ? arguments[2] : "";
    free(malloc(1));
    allow(for_malloc);
    if (strcmp(how, "no-futex") != 0) allow((const int[]){SYS_futex, -1});
    if (*then) allow(for_children);
    if (!strcmp(then, "exec")) allow(for_the_loader);
    if (strcmp(how, "inherited") != 0) confine(how);

    pthread_t thread;
    int status;
    if (!strcmp(then, "exec")) {
        execve(arguments[0], (char *[]){arguments[0], "inherited", NULL}, environ);
    } else if (!strcmp(then, "thread")) {
        CHECK(!pthread_create(&thread, NULL, confined_work, NULL) && !pthread_join(thread, NULL));
    } else if (!strcmp(then, "fork")) {
        if (!fork()) exit(confined_work(NULL) != NULL);
        CHECK(wait(&status) > 0 && !status);
    } else {
        confined_work(NULL);
    }
    say_ok();
    return strcmp(how, "strict") ? 0 : (int)syscall(SYS_exit, 0);
}
