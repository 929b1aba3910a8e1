/* The kernel has already turned a broken call back to its `svc` by the time of the stop, unless it is to
 * fail. */
#include "runner/scan/arch/thread_state.h"

#if defined(__aarch64__)
#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum { INSTRUCTION_BYTES = 4, CALL_NUMBER = 8, FRAME_POINTER = 29, LINK_REGISTER = 30, TIME_IS_ABSOLUTE = 1 };

static bool is_to_restart(const struct thread_state *state) {
    return state->sleep.call >= 0 && state->registers.pc == state->sleep.pc - INSTRUCTION_BYTES;
}

bool thread_call_would_fail(const struct thread_state *state) {
    return state->sleep.call >= 0 && state->registers.pc == state->sleep.pc &&
           (long)state->registers.regs[0] == -EINTR;
}

long thread_broken_call(const struct thread_state *state) {
    return is_to_restart(state) || thread_call_would_fail(state) ? (long)state->registers.regs[CALL_NUMBER]
                                                                 : -1;
}

void thread_repeat_call(struct thread_state *state) {
    state->registers.pc -= INSTRUCTION_BYTES;
    state->registers.regs[0] = state->sleep.first_argument;
}

uint64_t *thread_call_argument(struct thread_state *state, int index) {
    return (uint64_t *)&state->registers.regs[index];
}

uint64_t thread_pc(const struct thread_state *state) { return state->registers.pc; }

void thread_describe(const struct thread_state *state, struct captured_thread *out) {
    const struct user_regs_struct *all = &state->registers;
    out->registers = (struct registers){
        {[REGISTER_FP] = all->regs[FRAME_POINTER], [REGISTER_SP] = all->sp, [REGISTER_PC] = all->pc}};
    out->link_register = plain_pointer(all->regs[LINK_REGISTER]);
    ptrace(PTRACE_GETREGSET, state->tid, NT_ARM_TLS, &(struct iovec){&out->thread_pointer, sizeof(uint64_t)});
    uint64_t *rest = mempcpy(out->other_words, all->regs, FRAME_POINTER * sizeof *rest);
    struct user_fpsimd_struct vectors;
    if (!ptrace(PTRACE_GETREGSET, state->tid, NT_PRFPREG, &(struct iovec){&vectors, sizeof vectors}))
        memcpy(rest, vectors.vregs, sizeof vectors.vregs);
}

/* It needs a register for its last jump. x16 is free at a call, at a return, and in libc's system calls. */
__asm__(
    ".pushsection .rodata\n"
    ".balign 4\n"
    "diversion_start:\n"
    ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 18, 30\n str x\\r, [sp, #-16]!\n "
    ".endr\n"
    "mrs x0, nzcv\n"
    "mrs x1, fpsr\n"
    "stp x0, x1, [sp, #-16]!\n"
    "sub sp, sp, #512\n"
    "mov x0, sp\n"
    ".irp r, 0, 4, 8, 12, 16, 20, 24, 28\n .inst 0x4c9f2000 + \\r\n .endr\n" /* st1 of four, from v\r on */
    "ldr x0, [sp, #832]\n"
    "ldr x16, [sp, #840]\n"
    "blr x16\n"
    ".irp r, 0, 4, 8, 12, 16, 20, 24, 28\n .inst 0x4cdf23e0 + \\r\n .endr\n" /* ld1 of the same, from sp */
    "ldp x0, x1, [sp], #16\n"
    "msr nzcv, x0\n"
    "msr fpsr, x1\n"
    ".irp r, 30, 18, 17, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0\n ldr x\\r, [sp], #16\n .endr\n"
    "ldr x16, [sp, #24]\n"
    "add sp, sp, #32 + 3072\n"
    "ret x16\n"
    "diversion_loader:\n"
    "hint #34\n" /* bti c */
    "stp x19, x30, [sp, #-32]!\n"
    "mov x19, x0\n"
    "ldr x16, [x19]\n blr x16\n"
    "ldr w1, [x0]\n"
    "stp x0, x1, [sp, #16]\n"
    "add x0, x19, #64\n"
    "mov w1, #2\n" /* RTLD_NOW */
    "ldr x16, [x19, #8]\n blr x16\n"
    "cbz x0, 1f\n"
    "add x1, x19, #40\n"
    "ldr x16, [x19, #16]\n blr x16\n"
    "cbz x0, 1f\n"
    "mov x16, x0\n"
    "mov x0, x19\n"
    "blr x16\n"
    "b 2f\n"
    "1: ldr x16, [x19, #24]\n blr x16\n"
    "add x1, x19, #576\n"
    "ldr x16, [x19, #32]\n blr x16\n"
    "2: ldp x0, x1, [sp, #16]\n"
    "str w1, [x0]\n"
    "ldp x19, x30, [sp], #32\n"
    "ret\n"
    "diversion_end:\n"
    ".popsection");

SHARE_DIVERSION_LABELS;

static bool is_call_or_return(uint32_t instruction) {
    return (instruction & 0xfc000000) == 0x94000000 || instruction == 0xd65f03c0;
}

bool thread_divert(struct thread_state *state, uint32_t instruction, uint64_t diversion, uint64_t function,
                   uint64_t argument, uint64_t frame[DIVERSION_WORDS], uint64_t *place) {
    struct user_regs_struct *all = &state->registers;
    long call = thread_broken_call(state);
    bool has_just_returned = plain_pointer(all->regs[LINK_REGISTER]) == all->pc;
    if (call < 0 && !has_just_returned && !is_call_or_return(instruction)) return false;
    /* The kernel would do this if the thread went on at its `svc`. It keeps the time that is left. */
    if (call == SYS_nanosleep || (call == SYS_clock_nanosleep && !(all->regs[1] & TIME_IS_ABSOLUTE)))
        all->regs[CALL_NUMBER] = SYS_restart_syscall;
    memcpy(frame, (uint64_t[DIVERSION_WORDS]){argument, function, 0, all->pc},
           DIVERSION_WORDS * sizeof *frame);
    *place = all->sp -= sizeof(struct attach_request) + DIVERSION_WORDS * sizeof *frame;
    all->pc = diversion;
    return true;
}
#endif
