/*
 * Puts an interpreter's own frames among the native ones of a stack. Each follows the native frame that holds
 * its anchor. It remembers the nodes of the last stack, since a deep one mostly changes at its inner end.
 */
#pragma once

#include "symbolizer/unwind/code_cache.h"
#include "symbolizer/unwind/stack_image.h"
#include "symbolizer/unwind/stack_table.h"

/* Zero it, and set the first two fields. */
struct script_stack {
    struct code_cache *code;
    struct stack_cache *stacks;
    const struct stack_image *image;
    size_t placed; /* of the image's frames, from the outermost */
    size_t remembered;
    struct {
        uint32_t parent, stack;
    } nodes[SCRIPT_DEPTH_MAX];
};

/* Call before each stack. */
static inline void script_stack_begin(struct script_stack *scripts, const struct stack_image *image) {
    scripts->image = image;
    scripts->placed = 0;
    scripts->remembered = MIN(scripts->remembered, image->scripts_unchanged);
}

/* Adds the next frame to `stack`. */
uint32_t script_stack_add(struct script_stack *scripts, uint32_t stack);

/* Adds the next frames whose anchors are in [low, high). */
static inline uint32_t script_stack_add_within(struct script_stack *scripts, uint32_t stack, uint64_t low,
                                               uint64_t high) {
    const struct stack_image *image = scripts->image;
    while (scripts->placed < image->script_count && image->scripts[scripts->placed].anchor - low < high - low)
        stack = script_stack_add(scripts, stack);
    return stack;
}
