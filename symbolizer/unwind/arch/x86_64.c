#include <elf.h>

#include "symbolizer/unwind/arch/machine.h"

enum { RBX = 3, RBP = 6, RSP = 7, R12 = 12, R13, R14, R15, RIP };

/* A handler returns with its sp at the ucontext, whose registers start with r8 to r15. */
#define SAVED(index) (40 + 8 * (index))

const struct machine machine_x86_64 = {
    .elf = EM_X86_64,
    .number = {RBP, RBX, R12, R13, R14, R15, RSP, RIP},
    .jitdump_cfi_is_sound = true,
    .signal_frame = {{SAVED(10), SAVED(11), SAVED(4), SAVED(5), SAVED(6), SAVED(7), SAVED(15), SAVED(16)}, 0},
};
