/* The frames that have no CFI to describe them. */
#pragma once

#include <stdint.h>

/* Offsets from the frame pointer, and from a trampoline's stack pointer. */
enum {
    FRAME_SAVED_FP = 0,
    FRAME_RETURN_ADDRESS = 8,
    FRAME_RECORD_BYTES = 16,
    /* All of Python's trampolines, and memtrack's, have one word below the return address. */
    TRAMPOLINE_LINE = 0,
};
