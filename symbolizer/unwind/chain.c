#include "symbolizer/unwind/chain.h"

/* A function without a frame pointer hides its caller from the chain, which its CFI tells. */
static bool keeps_frame_pointer(const struct location *location) {
    return location->method != STEP_BY_RULE || location->rule.has_frame_record;
}

/* libc and the loader start the program and its threads, and are often built without frame pointers. */
static bool is_whole(const GArray *chain, const struct location *outermost) {
    return outermost->method == STEP_AT_ROOT ||
           (chain->len > 1 &&
            (location_is_in(outermost, LIBC_PREFIX) || location_is_in(outermost, LOADER_PREFIX)));
}

uint32_t chain_walk(const GArray *chain, uint32_t stack, struct code_cache *code,
                    struct stack_cache *stacks) {
    for (guint i = 0; i < chain->len; i++) {
        const struct location *location = code_at(code, g_array_index(chain, uint64_t, i) - 1)->location;
        if (i == 0 && stack == STACK_ROOT && !is_whole(chain, location))
            stack = stack_child(stacks, (struct stack_node){stack, TRUNCATED_CHAIN, 0});
        if (i > 0 && !keeps_frame_pointer(location))
            stack = stack_child(stacks, (struct stack_node){stack, MARKER_GAP, 0});
        if (!location->is_memtrack) stack = stack_child(stacks, (struct stack_node){stack, location->id, 0});
    }
    return stack;
}
