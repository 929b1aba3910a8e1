/* The frames that have no CFI to describe them. They are alike on x86-64 and aarch64. */
#pragma once

enum {
    /* A frame record, from the frame pointer. */
    FRAME_SAVED_FP = 0,
    FRAME_RETURN_ADDRESS = 8,
    FRAME_RECORD_BYTES = 16,
    /* A trampoline's frame has the same two words. In those of profile format 1, the first holds the line. */
    TRAMPOLINE_LINE = 0,
};
