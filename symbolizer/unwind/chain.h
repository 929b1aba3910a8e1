/* Turns the return addresses that MEMTRACK_UNWIND=fp recorded into a stack, and marks what they leave out. */
#pragma once

#include "symbolizer/unwind/code_cache.h"
#include "symbolizer/unwind/stack_table.h"

/* `chain` has the outermost address first. `stack` has the script frames that it runs in, or is STACK_ROOT.
 */
uint32_t chain_walk(const GArray *chain, uint32_t stack, struct code_cache *code, struct stack_cache *stacks);
