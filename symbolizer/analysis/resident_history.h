/* What the resident memory is made of through a run, as far as the kernel's list of mappings tells. */
#pragma once

#include "symbolizer/analysis/result.h"
#include "symbolizer/profile/profile.h"

/* Fills in the history's `resident_changes`. `pid` may be 0, for all. */
void resident_history_read(struct history *history, const struct profile *profile, uint32_t pid);

/* The highest sample of each step, for one pid or with 0 for all. Returns false if there is none at all. */
bool resident_history_steps(const struct history *history, uint32_t pid,
                            uint64_t out[HISTORY_STEPS][PAGE_SORT_COUNT]);
