/* Turns chunks into events that have their stacks. A decoder belongs to one thread. */
#pragma once

#include "symbolizer/unwind/batch.h"
#include "symbolizer/unwind/folded_stacks.h"
#include "symbolizer/unwind/shortcut_list.h"

struct decoder;

/* `folded` is NULL in the collector. */
struct decoder *decoder_new(const struct profile *profile, struct code_table *code,
                            struct stack_table *stacks, struct folded_stacks *folded,
                            struct walker_options options);
void decoder_free(struct decoder *decoder);
struct walker *decoder_walker(struct decoder *decoder);
/* It then offers each stack to the list. A folded stack's number comes out less `first_stack`, like the ids
 * in its table. */
void decoder_serve_folder(struct decoder *decoder, struct shortcut_list *shortcuts, uint32_t first_stack);

/* Decodes the chunks in [first, end). */
void decoder_run(struct decoder *decoder, const struct chunk *first, const struct chunk *end,
                 struct batch *out);
