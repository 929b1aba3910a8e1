#include "runner/scan/arch/thread_state.h"

#if defined(__x86_64__)
#include <string.h>
#include <sys/ptrace.h>

/* The kernel's results for a call that is to start again. They never reach a program. */
enum { RESTART_FIRST = 512, RESTART_UNLESS_HANDLED = 514, RESTART_FROM_BLOCK = 516 };
enum { RED_ZONE_BYTES = 128, SYSCALL_BYTES = 2 };

static bool is_to_restart(const struct thread_state *state) {
    return -state->registers.rax - RESTART_FIRST <= RESTART_FROM_BLOCK - RESTART_FIRST;
}

long thread_broken_call(const struct thread_state *state) {
    return is_to_restart(state) || (long)state->registers.rax == -EINTR ? (long)state->registers.orig_rax
                                                                        : -1;
}

bool thread_call_would_fail(const struct thread_state *state) {
    return thread_broken_call(state) >= 0 && !is_to_restart(state);
}

void thread_repeat_call(struct thread_state *state) {
    state->registers.rax = (uint64_t)-RESTART_UNLESS_HANDLED;
}

uint64_t *thread_call_argument(struct thread_state *state, int index) {
    struct user_regs_struct *all = &state->registers;
    return (uint64_t *)(unsigned long long *[]){&all->rsi, &all->rdx, &all->r10, &all->r8,
                                                &all->r9}[index - 1];
}

uint64_t thread_pc(const struct thread_state *state) { return state->registers.rip; }

void thread_describe(const struct thread_state *state, struct captured_thread *out) {
    const struct user_regs_struct *all = &state->registers;
    out->registers =
        (struct registers){{all->rbp, all->rbx, all->r12, all->r13, all->r14, all->r15, all->rsp, all->rip}};
    out->thread_pointer = all->fs_base;
    const uint64_t others[] = {all->rax, all->rcx, all->rdx, all->rsi, all->rdi,
                               all->r8,  all->r9,  all->r10, all->r11};
    uint64_t *rest = mempcpy(out->other_words, others, sizeof others);
    /* Around a system call, the red zone and the vector registers hold only what is stale. */
    out->red_zone = (long)all->orig_rax < 0 ? RED_ZONE_BYTES : 0;
    struct user_fpregs_struct vectors;
    if (out->red_zone && !ptrace(PTRACE_GETFPREGS, state->tid, 0, &vectors))
        memcpy(rest, vectors.xmm_space, sizeof vectors.xmm_space);
}

/* The mask of xsave has the x87, SSE, AVX, AVX-512 and APX registers, which fit into a page. */
__asm__(
    ".pushsection .rodata\n"
    "diversion_start:\n"
    "pushfq\n"
    ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp\n push %\\r\n .endr\n"
    "mov %rsp, %rbp\n"
    "cld\n"
    "sub $4096, %rsp\n"
    "and $-64, %rsp\n"
    "lea 512(%rsp), %rdi\n"
    "xor %eax, %eax\n"
    "mov $8, %ecx\n"
    "rep stosq\n"
    "mov $0x800ff, %eax\n"
    "xor %edx, %edx\n"
    "xsave64 (%rsp)\n"
    "mov 88(%rbp), %rdi\n"
    "call *96(%rbp)\n"
    "mov $0x800ff, %eax\n"
    "xor %edx, %edx\n"
    "xrstor64 (%rsp)\n"
    "mov %rbp, %rsp\n"
    ".irp r, rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n pop %\\r\n .endr\n"
    "popfq\n"
    "lea 24(%rsp), %rsp\n"
    "ret $128 + 3072\n"
    "diversion_loader:\n"
    "push %rbx\n push %r12\n push %r13\n"
    "mov %rdi, %rbx\n"
    "call *(%rbx)\n"
    "mov %rax, %r12\n"
    "mov (%rax), %r13d\n"
    "lea 64(%rbx), %rdi\n"
    "mov $2, %esi\n" /* RTLD_NOW */
    "call *8(%rbx)\n"
    "test %rax, %rax\n"
    "jz 1f\n"
    "mov %rax, %rdi\n"
    "lea 40(%rbx), %rsi\n"
    "call *16(%rbx)\n"
    "test %rax, %rax\n"
    "jz 1f\n"
    "mov %rbx, %rdi\n"
    "call *%rax\n"
    "jmp 2f\n"
    "1: call *24(%rbx)\n"
    "mov %rax, %rdi\n"
    "lea 576(%rbx), %rsi\n"
    "call *32(%rbx)\n"
    "2: mov %r13d, (%r12)\n"
    "pop %r13\n pop %r12\n pop %rbx\n"
    "ret\n"
    "diversion_end:\n"
    ".popsection");

SHARE_DIVERSION_LABELS;

bool thread_divert(struct thread_state *state, uint32_t instruction, uint64_t diversion, uint64_t function,
                   uint64_t argument, uint64_t frame[DIVERSION_WORDS], uint64_t *place) {
    (void)instruction;
    struct user_regs_struct *all = &state->registers;
    if (!__builtin_cpu_supports("avx")) return false;
    if (thread_broken_call(state) >= 0 && is_to_restart(state)) {
        all->rax = (long)all->rax == -RESTART_FROM_BLOCK ? SYS_restart_syscall : all->orig_rax;
        all->rip -= SYSCALL_BYTES;
    }
    memcpy(frame, (uint64_t[DIVERSION_WORDS]){argument, function, 0, all->rip},
           DIVERSION_WORDS * sizeof *frame);
    *place = all->rsp -= RED_ZONE_BYTES + sizeof(struct attach_request) + DIVERSION_WORDS * sizeof *frame;
    all->rip = diversion;
    all->orig_rax = UINT64_MAX;
    return true;
}
#endif
