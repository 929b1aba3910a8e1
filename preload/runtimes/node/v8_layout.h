/*
 * Reads V8's own objects. Node exports most of their layout for debuggers, and the rest is known for each
 * version. An object is its tagged address, and 0 stands for none. Objects move, so call these only from a
 * code event, and keep nothing.
 */
#pragma once

#include <link.h>

#include "common/cursor.h"

/* Returns whether this V8's layout is known. Call before main, and the rest only if it is. */
bool v8_layout_find(const struct link_map *object, const char *version);

/* Whether a function's objects have been seen to fit the layout. Until then, only `v8_interpreted` is safe.
 */
bool v8_layout_is_proven(void);
bool v8_layout_is_refuted(void);

/* Where functions have no entry of their own, any that has bytecode can show it. */
void v8_layout_prove_by(uint64_t function);
/* What an interpreted frame holds while it is at the first byte. */
uint32_t v8_first_position(void);

struct v8_bytecode {
    struct cursor bytes, positions;

    uint64_t entry; /* the function's own copy of the interpreter's entry, or what stands for it; or 0 */
};

/* `function` is a SharedFunctionInfo. Fails if it has no bytecode with positions. */
bool v8_interpreted(uint64_t function, struct v8_bytecode *out);
/* The byte at an interpreted frame's position, or -1. This one takes any two words, outside a code event too.
 */
int v8_bytecode_at(uint64_t array, uint64_t position);
/* The address of code that bears the function's name, or 0. */
uint64_t v8_named_code(uint64_t function);

/* For the baseline code at `start`. `steps` has the size of the prologue, and then of each bytecode's code.
 */
bool v8_baseline(uint64_t start, struct v8_bytecode *bytecode, struct cursor *steps);
/* Without a prefix; or 0. `row` counts the widths of operands from 0. */
size_t v8_opcode_size(const void *isolate, size_t row, size_t code);
/* The size of the next bytecode, with its prefix; or 0. */
size_t v8_bytecode_size(const void *isolate, struct cursor bytes);

struct v8_optimized {
    struct cursor positions;
    uint64_t literals;
    const struct v8_inlining {
        uint64_t position;
        int32_t literal; /* negative for the code's own function */
    } * inlinings;
    size_t inlining_count;
    uint32_t exits; /* the offset of the calls to the deoptimizer, which end the code; or 0 */
};

bool v8_optimized(uint64_t start, struct v8_optimized *out);
/* The function of an inlined call, or 0. */
uint64_t v8_inlined_function(const struct v8_optimized *code, size_t index, uint64_t own_function);

/* Walks a table of positions. Start it with `V8_POSITIONS`. */
struct v8_positions {
    struct cursor table;
    int64_t offset; /* -1 is a function's entry */
    uint64_t position;
};

#define V8_POSITIONS(cursor) ((struct v8_positions){.table = (cursor), .offset = -1})

bool v8_positions_next(struct v8_positions *positions);

/* The inlined call that a position is in, from 1; or 0. */
static inline uint32_t v8_position_inlining(uint64_t position) { return position >> 31 & 0xffff; }

/* Turns positions into lines and columns, fastest if they are near each other. */
struct v8_script_lines {
    const int64_t *ends;
    size_t count, last;
    int64_t first_line, first_column;
};

struct v8_script_lines v8_script_lines_of(uint64_t function);
/* Both count from 1, and are 0 if unknown. */
void v8_script_place(struct v8_script_lines *lines, uint64_t position, uint32_t *line, uint32_t *column);
