/*
 * Turns a stack image into a stack in the table. It remembers the last stack's frames, and walks only until
 * it meets one with the same registers and nothing changed above it. A walker belongs to one thread.
 */
#pragma once

#include "symbolizer/unwind/code.h"
#include "symbolizer/unwind/stack_image.h"
#include "symbolizer/unwind/stack_table.h"

struct walker_options {
    enum unwind_mode mode;
    bool sampled;
    bool is_early; /* the symbols of generated code are not known yet */
    /* For checking the walker against slower ways to the same answer. */
    bool only_libunwind, whole_stack_each_time;
};

struct walker;

struct walker *walker_new(struct code_table *code, struct stack_table *stacks, struct walker_options options);
void walker_free(struct walker *walker);

uint32_t walker_walk(struct walker *walker, const struct stack_image *image,
                     const struct profile_process *process, uint64_t ticks);

/* Whether more symbols or debug data could change a stack that was walked since the last call. */
bool walker_take_doubt(struct walker *walker);
/* Call between two threads' stacks, when the profile has gained placements. */
void walker_forget_code(struct walker *walker);

/*
 * Appends the checks that tell the last stack from all others with its innermost address and depth; see
 * common/shortcuts.h. Fails unless that stack is whole and native, and each of its frames has a plain rule.
 */
bool walker_list_checks(struct walker *walker, GArray *checks, uint64_t *pc, uint64_t *depth);
