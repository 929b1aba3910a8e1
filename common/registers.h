/* The registers that a record holds, by role. Only the `arch/` folders know their names. */
#pragma once

#include <stdint.h>

enum register_slot {
    REGISTER_FP, /* followed by the other callee-saved registers */
    REGISTER_SAVED_COUNT = 6,
    REGISTER_SP = REGISTER_SAVED_COUNT,
    REGISTER_PC,
    REGISTER_COUNT,
};

struct registers {
    uint64_t slot[REGISTER_COUNT];
};
