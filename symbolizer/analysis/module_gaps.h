/* The modules that could not be read or have no debug data, and how much of the memory passes through each.
 */
#pragma once

#include "symbolizer/analysis/namer.h"

/* For each stack, the bytes allocated at it and below. The sites' nodes must still be ids in `stacks`. */
uint64_t *allocated_below(const struct result *result, const struct stack_table *stacks);

/* Fills the result's bare modules, and warns of those that could not be read. Call it after naming. */
void module_gaps_find(struct result *result, const struct stack_table *stacks, const uint64_t *allocated,
                      const struct code_table *code, const struct namer *namer);
