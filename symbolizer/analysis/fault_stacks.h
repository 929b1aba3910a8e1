/* The native stacks of the page faults that the collector has sampled. It belongs to one thread. */
#pragma once

#include "symbolizer/analysis/running_code.h"

struct fault_stacks;

struct fault_stacks *fault_stacks_new(struct running_codes *codes);
void fault_stacks_free(struct fault_stacks *stacks);

/*
 * Of the faults that came with the sample at `ticks`, the one that is nearest to `address`; or NULL. It
 * lowers `*end` to where another is nearer.
 */
const struct sampled_fault *fault_nearest(const struct profile_process *process, uint64_t ticks,
                                          uint64_t address, uint64_t *end);

/*
 * The fault's stack, below the script frames of `call`. A sampled fault has none of its own, so what it has
 * of the interpreter is left out. With a `call` of STACK_ROOT it is whole.
 */
uint32_t fault_stacks_join(struct fault_stacks *stacks, const struct profile_process *process,
                           const struct sampled_fault *fault, uint32_t call);
