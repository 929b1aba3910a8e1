/* Keeps a result's history while events are applied: the timeline, and when each site's bytes came and went.
 */
#pragma once

#include "symbolizer/analysis/charge.h"
#include "symbolizer/analysis/result.h"
#include "symbolizer/profile/profile.h"

struct historian;

/* The steps divide [from_ns, to_ns), counted from the start of the run. */
struct historian *historian_new(const struct profile *profile, uint64_t from_ns, uint64_t to_ns);

/* Call before each change, in order of time. */
void historian_move_to(struct historian *historian, uint64_t ticks);

/* Fills in when the charge was made. */
void historian_allocated(struct historian *historian, struct charge *charge, enum memory_kind memory,
                         uint64_t bytes);
void historian_released(struct historian *historian, struct charge charge, enum memory_kind memory,
                        uint64_t bytes, bool leaked);

/* What is released after this was live at the end. */
void historian_pass_end(struct historian *historian);
/* Gives the history to the result, which has its sites by now, and frees the historian. */
void historian_finish(struct historian *historian, uint32_t pid, struct result *result);
