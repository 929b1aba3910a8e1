/*
 * V8's deoptimizer calls out after it has dropped the frames that the frame pointer leads to. The chain goes
 * on further up the stack, and has to be searched for. The frames in between are lost, so mark the gap.
 */
#pragma once

#include "symbolizer/unwind/code_cache.h"
#include "symbolizer/unwind/stack_image.h"

/* Moves `link` up to the first frame record that starts a plausible chain, or to where the search gave up. */
bool v8_find_frame_chain(struct code_cache *code, const struct stack_image *image, uint64_t *link);
