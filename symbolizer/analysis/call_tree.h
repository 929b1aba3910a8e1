/* Turns the stacks that sites use into the result's tree of named calls. */
#pragma once

#include "symbolizer/analysis/namer.h"

/* The sites' nodes are ids in `stacks` before, and the result's nodes after. */
void call_tree_build(struct result *result, const struct stack_table *stacks, struct namer *namer,
                     bool all_frames);
