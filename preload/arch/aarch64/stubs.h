/* The text of the stubs in `arch/stubs.h`. */
#pragma once

/* clang-format off */
/* Landing pads and signing are hints, which older processors and assemblers take too. */
#define ARCH_LANDING_PAD "hint #34\n" /* bti c */

#ifdef __ARM_FEATURE_PAC_DEFAULT
#define SIGN_RETURN "hint #25\n.cfi_negate_ra_state\n"         /* paciasp */
#define AUTHENTICATE_RETURN "hint #29\n.cfi_negate_ra_state\n" /* autiasp */
#else
#define SIGN_RETURN ""
#define AUTHENTICATE_RETURN ""
#endif

#define OPEN_FRAME(bytes)                    \
    SIGN_RETURN                              \
    "stp x29, x30, [sp, #-" bytes "]!\n"     \
    ".cfi_def_cfa_offset " bytes "\n"        \
    ".cfi_offset x29, -" bytes "\n"          \
    ".cfi_offset x30, -" bytes " + 8\n"

#define CLOSE_FRAME(bytes)                   \
    "ldp x29, x30, [sp], #" bytes "\n"       \
    ".cfi_def_cfa sp, 0\n"                   \
    ".cfi_restore x29\n"                     \
    ".cfi_restore x30\n"                     \
    AUTHENTICATE_RETURN

#define ARCH_MARK_ROOT ".cfi_undefined x30\n"

#define ARCH_SKIP_UNSAMPLED(bytes_left, next)           \
    "mrs x9, tpidr_el0\n"                               \
    "adrp x10, :gottprel:" bytes_left "\n"              \
    "ldr x10, [x10, #:gottprel_lo12:" bytes_left "]\n"  \
    "ldr x11, [x9, x10]\n"                              \
    "subs x11, x11, x0\n"                               \
    "b.ls 1f\n"                                         \
    "str x11, [x9, x10]\n"                              \
    "adrp x16, " next "\n"                              \
    "ldr x16, [x16, #:lo12:" next "]\n"                 \
    "br x16\n"                                          \
    "1:\n"

#define ARCH_SKIP_IF_DIRECT(direct)           \
    "adrp x16, " direct "\n"                  \
    "ldr x16, [x16, #:lo12:" direct "]\n"     \
    "cbz x16, 1f\n"                           \
    "cbz x0, 1f\n"                            \
    "br x16\n"                                \
    "1:\n"

/*
 * A struct registers passed by value is a pointer to a copy, in the register after the other arguments.
 * Compilers base a frame only on sp or x29, so the slots of the other saved registers stay empty.
 */
#define ARCH_CALL_WITH_REGISTERS(function, arguments) \
    "mov x16, sp\n"                                   \
    "mov x17, x30\n"                                  \
    OPEN_FRAME("80")                                  \
    "stp x29, xzr, [sp, #16]\n"                       \
    "stp xzr, xzr, [sp, #32]\n"                       \
    "stp xzr, xzr, [sp, #48]\n"                       \
    "stp x16, x17, [sp, #64]\n"                       \
    "mov x29, sp\n"                                   \
    "add x" arguments ", sp, #16\n"                   \
    "bl " function "\n"                               \
    CLOSE_FRAME("80")                                 \
    "ret\n"

/* Of all registers, only x16 and x17 may jump to a function's landing pad. */
#define ARCH_JUMP_TO_RESULT(function) \
    OPEN_FRAME("80")                  \
    "mov x29, sp\n"                   \
    "stp x0, x1, [sp, #16]\n"         \
    "stp x2, x3, [sp, #32]\n"         \
    "stp x4, x5, [sp, #48]\n"         \
    "stp x6, x7, [sp, #64]\n"         \
    "bl " function "\n"               \
    "mov x16, x0\n"                   \
    "ldp x0, x1, [sp, #16]\n"         \
    "ldp x2, x3, [sp, #32]\n"         \
    "ldp x4, x5, [sp, #48]\n"         \
    "ldp x6, x7, [sp, #64]\n"         \
    CLOSE_FRAME("80")                 \
    "br x16\n"

#define ARCH_CALL_ON_STACK            \
    OPEN_FRAME("16")                  \
    "mov x29, sp\n"                   \
    ".cfi_def_cfa_register x29\n"     \
    "mov sp, x2\n"                    \
    "mov x2, x0\n"                    \
    "mov x0, x1\n"                    \
    "blr x2\n"                        \
    "mov sp, x29\n"                   \
    CLOSE_FRAME("16")                 \
    "ret\n"
/* clang-format on */
