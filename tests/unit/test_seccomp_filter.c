/* Random filters give the same verdict here as in the kernel. */
#include <errno.h>
#include <glib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/seccomp_filter.h"
#include "tests/unit/suite.h"

enum { STEPS = 24, CALLS = 50, ERRNO_MASK = 0x7ff, ERRNO_BASE = 0x800 };

static struct sock_filter random_step(GRand *random, int steps_left) {
    static const uint16_t codes[] = {
        BPF_LD | BPF_ABS, BPF_LD | BPF_ABS, BPF_LD | BPF_IMM, BPF_LDX | BPF_IMM, BPF_LD | BPF_LEN,
        BPF_LDX | BPF_MEM, BPF_LD | BPF_MEM, BPF_ST, BPF_STX, BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA,
        BPF_ALU | BPF_NEG, BPF_ALU | BPF_DIV, BPF_JMP | BPF_JA,
        /* These also take the X register. */
        BPF_ALU | BPF_ADD, BPF_ALU | BPF_SUB, BPF_ALU | BPF_MUL, BPF_ALU | BPF_OR, BPF_ALU | BPF_AND,
        BPF_ALU | BPF_XOR, BPF_ALU | BPF_LSH, BPF_ALU | BPF_RSH, BPF_JMP | BPF_JEQ, BPF_JMP | BPF_JGT,
        BPF_JMP | BPF_JGE, BPF_JMP | BPF_JSET};
    enum { FIRST_WITH_X = 14 };
    int index = g_rand_int_range(random, 0, G_N_ELEMENTS(codes));
    struct sock_filter step = {codes[index], 0, 0, g_rand_int_range(random, 1, 32)};
    if (step.code == (BPF_LD | BPF_ABS)) step.k = offsetof(struct seccomp_data, args) + step.k % 12 * 4UL;
    if (index >= 5 && index <= 8) step.k = 3;
    if (step.code == (BPF_JMP | BPF_JA)) step.k = !!steps_left;
    if (index >= FIRST_WITH_X && g_rand_boolean(random)) step.code |= BPF_X;
    if (index >= FIRST_WITH_X && BPF_CLASS(step.code) == BPF_JMP)
        step.jt = g_rand_int_range(random, 0, MIN(steps_left, 3) + 1);
    return step;
}

/* Check runs each turn in a process of its own. The filter's result comes back as the errno of getsid,
 * which no sanitizer calls. */
START_TEST(the_kernel_agrees) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    struct sock_filter steps[STEPS + 7] = {BPF_STMT(BPF_LD | BPF_ABS, 0),
                                           BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getsid, 1, 0),
                                           BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_ST, 3)};
    struct sock_fprog filter = {4, steps};
    for (int left = STEPS; left-- > 0;) steps[filter.len++] = random_step(random, left);
    steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND, ERRNO_MASK);
    steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_OR, SECCOMP_RET_ERRNO | ERRNO_BASE);
    steps[filter.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_A, 0);
    ck_assert(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
              !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));

    for (int i = 0; i < CALLS; i++) {
        struct seccomp_data call = {.nr = SYS_getsid};
        __u64 *a = call.args;
        for (int n = 0; n < 6; n++) a[n] = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random) % 40;
        ck_assert_int_eq(syscall(SYS_getsid, a[0], a[1], a[2], a[3], a[4], a[5]), -1);
        uint32_t kernels = SECCOMP_RET_ERRNO | errno;
        ck_assert_uint_eq(seccomp_filter_run(steps, filter.len, &call), kernels);
    }
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("seccomp_filter");
    tcase_add_loop_test(tests, the_kernel_agrees, 0, 100);
    return run_suite("seccomp_filter", tests);
}
