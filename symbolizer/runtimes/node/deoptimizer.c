#include "symbolizer/runtimes/node/deoptimizer.h"

enum { CALL_PADDING_BYTES = 16 };

/* Where V8 pads the stack for a call, it keeps its own stack pointer at the bottom of the padding. */
static bool has_dropped_frame(struct stack_reader reader, uint64_t sp, uint64_t fp) {
    if (G_LIKELY(fp >= sp + CALL_PADDING_BYTES)) return false;
    uint64_t own_sp;
    if (!reader.read(reader.stack, sp, &own_sp)) own_sp = 0;
    return fp < (own_sp - sp <= CALL_PADDING_BYTES ? own_sp : sp);
}

const struct deoptimizer v8_deoptimizer = {
    .has_dropped_frame = has_dropped_frame,
    .code_bytes = 2048,
    .stack_bytes = 8 + CALL_PADDING_BYTES, /* it pushes one word and the padding */
    .truncation_reason = "V8 had dropped a frame in order to deoptimize it",
};
