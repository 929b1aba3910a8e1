#include "symbolizer/unwind/v8_deoptimizer.h"

#include "symbolizer/modules/node_file.h"
#include "symbolizer/unwind/arch/frames.h"

enum { SEARCH_BYTES = 1 << 16, LINKS_TO_TRUST = 3 };

static bool is_nodes_own_code(const struct location *location) {
    return location->method == STEP_BY_RULE && location->module &&
           is_node_module(module_file_name(location->module));
}

static bool starts_frame_chain(struct code_cache *code, const struct stack_image *image, uint64_t link) {
    for (int i = 0; i < LINKS_TO_TRUST; i++) {
        uint64_t next = stack_image_word_or_zero(image, link + FRAME_SAVED_FP);
        uint64_t pc = stack_image_word_or_zero(image, link + FRAME_RETURN_ADDRESS);
        if (!pc) return false;
        const struct location *caller = code_at(code, pc - 1)->location;
        /* Near the start of a JS stack there are too few links. */
        if (i > 0 && is_nodes_own_code(caller)) return true;
        if (next <= link || next >= image->top) return false;
        if (!caller->symbol && (caller->method != STEP_BY_FRAME_POINTER || !caller->module)) return false;
        link = next;
    }
    return true;
}

bool v8_find_frame_chain(struct code_cache *code, const struct stack_image *image, uint64_t *link) {
    for (uint64_t start = *link; !starts_frame_chain(code, image, *link); *link += 8)
        if (*link - start > SEARCH_BYTES) return false;
    return true;
}
