#include <elf.h>

#include "symbolizer/unwind/arch/frames.h"
#include "symbolizer/unwind/arch/machine.h"

enum { X29 = 29, X30, SP, PC };

/* A handler returns with its sp at the siginfo. The ucontext follows, with x0 to x30, sp and pc in a row. */
#define SAVED(index) (128 + 184 + 8 * (index))
enum { SIGNAL_FRAME_BYTES_MIN = 4688 };

/*
 * The code that a handler returns to has no CFI: it is in the vdso, or in a page that an emulator made up.
 * But above the signal frame the kernel puts a frame record, with a second copy of x29 and x30.
 */
static bool is_signal_frame(const struct stack_image *image, uint64_t sp, uint64_t fp) {
    if (fp < sp + SIGNAL_FRAME_BYTES_MIN) return false;
    return stack_image_word_or_zero(image, sp + SAVED(SP)) &&
           stack_image_word_or_zero(image, sp + SAVED(PC)) &&
           stack_image_word_or_zero(image, sp + SAVED(X29)) ==
               stack_image_word_or_zero(image, fp + FRAME_SAVED_FP) &&
           stack_image_word_or_zero(image, sp + SAVED(X30)) ==
               stack_image_word_or_zero(image, fp + FRAME_RETURN_ADDRESS);
}

/* Compilers base a frame only on sp or x29, so no other saved register is recorded. */
const struct machine machine_aarch64 = {
    .elf = EM_AARCH64,
    .number = {X29, NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER, SP, X30},
    .has_link_register = true,
    .frame_records_float = true,
    /* A jitdump can give its frame pointer as the CFA. All generated code keeps a frame record, which says
       enough. */
    .jitdump_cfi_is_sound = false,
    .signal_frame = {{[REGISTER_FP] = SAVED(X29), [REGISTER_SP] = SAVED(SP), [REGISTER_PC] = SAVED(PC)},
                     SAVED(X30)},
    .is_signal_frame = is_signal_frame,
};
