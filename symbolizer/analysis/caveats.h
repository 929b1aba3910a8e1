/* Says what a result lacks, and why. */
#pragma once

#include "symbolizer/analysis/replay.h"
#include "symbolizer/analysis/result.h"

/* The cause of the last failure to write. */
const char *loss_reason(const struct run_control *control);

/* Lost events, damage, descendants that were not followed, and settings that cost exactness. */
void caveats_of_recording(struct result *result, const struct profile *profile,
                          const struct replay_summary *summary);

/* Warns of allocators that show only by their mappings. Call it once the result has its tree. */
void caveats_of_allocators(struct result *result, const struct profile *profile);

/* Counts complete and truncated stacks. The sites' nodes must still be ids in `stacks`. */
void caveats_of_stacks(struct result *result, const struct stack_table *stacks);
