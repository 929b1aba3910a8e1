/* Which libraries a stack runs inside its innermost script frame. It belongs to one thread. */
#pragma once

#include "symbolizer/unwind/code.h"
#include "symbolizer/unwind/stack_table.h"

struct running_code {
    bool has_script;
    GPtrArray *libraries; /* interned names of files or packages; the runtimes' own are left out */
};

struct running_codes {
    struct code_table *code;
    struct stack_table *stacks;
    GHashTable *by_stack;
};

void running_codes_init(struct running_codes *codes, struct code_table *code, struct stack_table *stacks);
void running_codes_deinit(struct running_codes *codes);

/* It lasts as long as `codes`. */
const struct running_code *running_code_of(struct running_codes *codes, uint32_t stack);

/* Returns whether it was not there yet. */
bool libraries_add(GPtrArray *libraries, const char *library);
bool libraries_overlap(GPtrArray *some, const GPtrArray *others);
