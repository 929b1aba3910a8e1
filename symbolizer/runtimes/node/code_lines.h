/*
 * The tables of lines that the preload recorded for one process's code: see
 * `common/runtimes/node/line_table.h`. For one thread.
 */
#pragma once

#include "common/metadata.h"
#include "symbolizer/jit/jit_code.h"
#include "symbolizer/jit/needed_code.h"

struct code_lines;

struct code_lines *code_lines_new(void);
void code_lines_free(struct code_lines *lines);

/* Starts afresh. `code` must last while tables are added and places asked for. */
void code_lines_begin(struct code_lines *lines, const struct jit_code *code);
/* Takes METADATA_CODE_LINES, each table's in order. A table that is not whole, or has no symbol, is left out.
 */
void code_lines_add(struct code_lines *lines, const struct metadata *metadata);
/* Adds the code that names the calls which are inlined in the tables. */
void code_lines_list_inlined(struct code_lines *lines, struct needed_code *needed);
bool code_lines_are_recorded(const struct code_lines *lines);

struct running_place {
    const struct jit_symbol *function; /* some code that bears its name */
    uint32_t line, column;             /* from 1; or 0 */
};

/*
 * Where a frame of `symbol` is: a `struct running_place` for the symbol's own function, and then one for each
 * call that was inlined there. `position` is an interpreted frame's own word, or 0.
 */
GArray *code_lines_find(struct code_lines *lines, const struct jit_symbol *symbol, uint64_t address,
                        uint32_t position);
