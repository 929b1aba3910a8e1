/* Hooks whose first instructions cannot be written in C. Each stub stands beside the function that it calls.
 */
#pragma once

#if defined(__x86_64__)
#include "preload/arch/x86_64/stubs.h"
#elif defined(__aarch64__)
#include "preload/arch/aarch64/stubs.h"
#endif

/* clang-format off */
#define STUB(name, text)                    \
    __asm__(".pushsection .text\n"          \
            ".globl " name "\n"             \
            ".type " name ", %function\n"   \
            ".p2align 4\n"                  \
            name ":\n"                      \
            ".cfi_startproc\n"              \
            ARCH_LANDING_PAD                \
            text                            \
            ".cfi_endproc\n"                \
            ".size " name ", . - " name "\n"\
            ".popsection")
/* clang-format on */
#define HIDDEN_STUB(name, text) STUB(name, ".hidden " name "\n" text)

/* `name` has so many arguments. It adds the caller's registers as a last one, and calls `hook_<name>`. */
#define CAPTURING(name, arguments) STUB(#name, ARCH_CALL_WITH_REGISTERS("hook_" #name, #arguments))
/* The same for a function that is handed to a runtime or bound by hand, and not exported. */
#define CALLBACK(name, arguments) HIDDEN_STUB(#name, ARCH_CALL_WITH_REGISTERS("hook_" #name, #arguments))

/*
 * Like CAPTURING, for a function of a size. While the size is below the thread's `bytes_left`, it is
 * subtracted and the call goes straight to `*next`.
 */
#define SAMPLING(name, bytes_left, next) \
    STUB(#name, ARCH_SKIP_UNSAMPLED(#bytes_left, #next) ARCH_CALL_WITH_REGISTERS("hook_" #name, "1"))

/* Like CAPTURING. While `direct` is set, a call whose first argument is not 0 goes straight there. */
#define PASSING(name, arguments, direct) \
    STUB(#name, ARCH_SKIP_IF_DIRECT(#direct) ARCH_CALL_WITH_REGISTERS("hook_" #name, #arguments))

/*
 * Calls `before_<name>` with the same arguments, then jumps to the function that it returns. For functions
 * that look at their return address, or that can return twice.
 */
#define BEFORE(name) STUB(#name, ARCH_JUMP_TO_RESULT("before_" #name))
