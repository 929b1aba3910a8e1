/*
 * V8's deoptimizer is one builtin that calls out twice. The first call allocates with the stack whole. Then
 * the builtin drops the optimized frame, with the link to its caller, and calls again. Searching for the rest
 * of the chain would find the records that earlier calls left in the caller's unused slots.
 */
#pragma once

#include "symbolizer/unwind/stack_image.h"

enum {
    V8_DEOPTIMIZER_CODE_BYTES = 2048, /* the two calls are closer than this */
    V8_CALL_PADDING_BYTES = 16,
    /* For its second call, the builtin pushes one word and the padding. It changes nothing above them. */
    V8_DEOPTIMIZER_STACK_BYTES = 8 + V8_CALL_PADDING_BYTES,
};

/* Where V8 pads the stack for a call, it keeps its own stack pointer at the bottom of the padding. */
static inline bool v8_frame_is_dropped(const struct stack_image *image, uint64_t sp, uint64_t fp) {
    if (G_LIKELY(fp >= sp + V8_CALL_PADDING_BYTES)) return false;
    uint64_t own_sp = stack_image_word_or_zero(image, sp);
    return fp < (own_sp - sp <= V8_CALL_PADDING_BYTES ? own_sp : sp);
}
