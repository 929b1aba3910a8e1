#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "common/libc.h"
#include "tests/unit/suite.h"

enum { KEPT = 99, LOWEST = 100, HIGH = 900 };

/* Check runs each test in a process of its own, and the filter ends with it. */
static void act_as_an_older_kernel(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    ck_assert(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    ck_assert(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

START_TEST(closes_from_the_lowest_with_and_without_close_range) {
    if (_i) act_as_an_older_kernel();
    int fd = open("/dev/null", O_RDONLY);
    ck_assert(dup2(fd, KEPT) == KEPT && dup2(fd, LOWEST) == LOWEST && dup2(fd, HIGH) == HIGH);

    descriptors_close_from(LOWEST);

    ck_assert_int_ge(fcntl(KEPT, F_GETFD), 0);
    ck_assert_int_eq(fcntl(LOWEST, F_GETFD), -1);
    ck_assert_int_eq(fcntl(HIGH, F_GETFD), -1);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("descriptors");
    tcase_add_loop_test(tests, closes_from_the_lowest_with_and_without_close_range, 0, 2);
    return run_suite("descriptors", tests);
}
