#include "preload/runtimes/node/v8_interpreter.h"

#include "common/runtimes/node/line_table.h"
#include "preload/record/recorder.h"
#include "preload/runtimes/node/v8_layout.h"
#include "preload/stack/shadow.h"

enum {
    LINK = -V8_FRAME_POSITION / 8, /* in words from the position */
    BYTECODE = 1,
    SMI_SHIFT = 32,
    FRAMES_SEARCHED = 16,
    HANDLER_WORDS_MAX = 64,
    /* The table of handlers has a row for each width of operands. */
    ROW = 256,
    HANDLERS = 3 * ROW,
};

static THREAD_LOCAL const uint64_t *handlers;

/* Above its position, a frame has its bytecode, its count of arguments, its function, its context and its
 * link. */
static bool is_frame_position(const uint64_t *slot, uint64_t top) {
    enum { ARGUMENTS_MAX = 1 << 20, OBJECT_TAG = 1 };
    return (uint64_t)&slot[LINK] < top && is_link(slot[LINK], (uint64_t)&slot[LINK], top) &&
           slot[BYTECODE] % 8 == OBJECT_TAG && slot[2] < ARGUMENTS_MAX && slot[3] % 8 == OBJECT_TAG &&
           slot[4] % 8 == OBJECT_TAG;
}

void v8_interpreter_begin_isolate(void) {
    handlers = NULL;
    shadow_position_test = is_frame_position;
}

static bool is_handler_table(uint64_t word) {
    const uint64_t *table = (const uint64_t *)word;
    if (word % 8 || word <= LINE_LIMIT) return false;
    for (size_t i = 0; i <= HANDLERS; i += ROW)
        if (!address_is_readable(word + 8 * i)) return false;
    for (size_t i = 0; i < ROW / 2; i++)
        if (!code_map_holds(table[i])) return false;
    return true;
}

/* The index of the handler that starts nearest before `pc`, or HANDLERS. */
static size_t handler_at(uint64_t pc) {
    size_t found = HANDLERS;
    for (size_t i = 0, start = 0; i < HANDLERS; i++)
        if (handlers[i] <= pc && handlers[i] > start) start = handlers[found = i];
    return found;
}

/*
 * The one position of a bytecode with this handler that a saved word gives; or 0. A handler can have stepped
 * on to the next bytecode's position before it allocates.
 */
static uint64_t saved_position(const void *isolate, const uint64_t *saved, const uint64_t *end, uint64_t pc,
                               uint64_t array) {
    for (const uint64_t *word = saved; !handlers && word < end; word++)
        if (is_handler_table(*word)) handlers = (const uint64_t *)*word;
    size_t handler = handlers ? handler_at(pc) : HANDLERS;
    if (handler == HANDLERS) return 0;
    uint64_t size = v8_opcode_size(isolate, handler / ROW, handler % ROW), found = 0;
    for (const uint64_t *word = saved; word < end; word++) {
        const uint64_t positions[] = {*word, *word - size};
        for (size_t i = 0; i < 2 && *word < LINE_LIMIT; i++) {
            if (positions[i] == found || v8_bytecode_at(array, positions[i]) != (int)(handler % ROW))
                continue;
            if (found) return 0;
            found = positions[i];
        }
    }
    return found;
}

/* V8's own frames have their type where a function's has its context. The allocator takes two small integers.
 */
static bool is_allocation(const uint64_t *exit, const uint64_t *handler) {
    enum { EXIT_FRAME = 6 };
    return handler - exit > 4 && handler - exit <= HANDLER_WORDS_MAX && exit[-1] == EXIT_FRAME &&
           handler[-1] < ROW && !(uint32_t)(exit[2] | exit[3]);
}

struct v8_stale_position v8_interpreter_update_position(const void *isolate, const struct registers *caller) {
    struct v8_stale_position stale = {0};
    uint64_t sp = caller->slot[REGISTER_SP], top = current_thread.bounds.top;
    if (!shadow_position_test || !v8_layout_is_proven() || !stack_bounds_hold(&current_thread.bounds, sp))
        return stale;
    /* Three frames in a row: the way out of generated code, the handler, and the interpreted function. */
    uint64_t *exit = NULL, *handler = NULL, *frame = (uint64_t *)caller->slot[REGISTER_FP];
    for (int i = 0; i < FRAMES_SEARCHED; i++, exit = handler, handler = frame, frame = (uint64_t *)*frame) {
        if ((uint64_t)frame % 8 || (uint64_t)frame < sp || (uint64_t)frame >= top - 16) break;
        sp = (uint64_t)(frame + 2);
        uint64_t *slot = frame - LINK;
        if (!exit || !is_allocation(exit, handler) || slot < handler) continue;
        if ((uint32_t)*slot || !is_frame_position(slot, top)) break;
        uint64_t position =
            saved_position(isolate, exit + 2, handler - 1, arch_plain_address(exit[1]), slot[BYTECODE]);
        if (!position) break;
        stale = (struct v8_stale_position){slot, *slot};
        *slot = position << SMI_SHIFT;
        break;
    }
    return stale;
}
