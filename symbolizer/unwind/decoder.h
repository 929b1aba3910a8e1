/* Turns chunks into events that have their stacks. A decoder belongs to one thread. */
#pragma once

#include "symbolizer/unwind/batch.h"
#include "symbolizer/unwind/folded_stacks.h"
#include "symbolizer/unwind/walker.h"

struct decoder;

/* `folded` may be NULL if no chunk is. */
struct decoder *decoder_new(const struct profile *profile, struct code_table *code,
                            struct stack_table *stacks, struct folded_stacks *folded,
                            struct walker_options options);
void decoder_free(struct decoder *decoder);
struct walker *decoder_walker(struct decoder *decoder);

/* Decodes the chunks in [first, end). */
void decoder_run(struct decoder *decoder, const struct chunk *first, const struct chunk *end,
                 struct batch *out);
