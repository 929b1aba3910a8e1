/* The text of the stubs in `arch/stubs.h`. */
#pragma once

/* clang-format off */
#define ARCH_LANDING_PAD "endbr64\n"

#define ARCH_MARK_ROOT ".cfi_undefined rip\n"

#define ARCH_SKIP_UNSAMPLED(bytes_left, next)   \
    "mov " bytes_left "@gottpoff(%rip), %rax\n" \
    "cmp %fs:(%rax), %rdi\n"                    \
    "jae 1f\n"                                  \
    "sub %rdi, %fs:(%rax)\n"                    \
    "jmp *" next "(%rip)\n"                     \
    "1:\n"

#define ARCH_SKIP_IF_DIRECT(direct) \
    "mov " direct "(%rip), %rax\n"  \
    "test %rax, %rax\n"             \
    "jz 1f\n"                       \
    "test %rdi, %rdi\n"             \
    "jz 1f\n"                       \
    "jmp *%rax\n"                   \
    "1:\n"

/* A struct registers passed by value lies on the stack, whatever the other arguments are. */
#define ARCH_CALL_WITH_REGISTERS(function, arguments) \
    "sub $72, %rsp\n"                                 \
    ".cfi_adjust_cfa_offset 72\n"                     \
    "mov %rbp, 0(%rsp)\n"                             \
    "mov %rbx, 8(%rsp)\n"                             \
    "mov %r12, 16(%rsp)\n"                            \
    "mov %r13, 24(%rsp)\n"                            \
    "mov %r14, 32(%rsp)\n"                            \
    "mov %r15, 40(%rsp)\n"                            \
    "lea 80(%rsp), %r11\n"                            \
    "mov %r11, 48(%rsp)\n"                            \
    "mov 72(%rsp), %r11\n"                            \
    "mov %r11, 56(%rsp)\n"                            \
    "call " function "\n"                             \
    "add $72, %rsp\n"                                 \
    ".cfi_adjust_cfa_offset -72\n"                    \
    "ret\n"

#define ARCH_JUMP_TO_RESULT(function)                    \
    ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax\n"   \
    "push %\\register\n"                                 \
    ".cfi_adjust_cfa_offset 8\n"                         \
    ".endr\n"                                            \
    "call " function "\n"                                \
    "mov %rax, %r11\n"                                   \
    ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi\n"   \
    "pop %\\register\n"                                  \
    ".cfi_adjust_cfa_offset -8\n"                        \
    ".endr\n"                                            \
    "jmp *%r11\n"

#define ARCH_CALL_ON_STACK            \
    "push %rbp\n"                     \
    ".cfi_adjust_cfa_offset 8\n"      \
    ".cfi_offset %rbp, -16\n"         \
    "mov %rsp, %rbp\n"                \
    ".cfi_def_cfa_register %rbp\n"    \
    "mov %rdx, %rsp\n"                \
    "xchg %rdi, %rsi\n"               \
    "call *%rsi\n"                    \
    "leave\n"                         \
    ".cfi_def_cfa %rsp, 8\n"          \
    "ret\n"
/* clang-format on */
