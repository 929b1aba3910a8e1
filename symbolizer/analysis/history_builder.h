/* Keeps a result's history while events are applied: the timeline, and when each site's bytes came and went.
 */
#pragma once

#include "symbolizer/analysis/own_peaks.h"
#include "symbolizer/profile/profile.h"

struct history_builder;

/* The steps divide [from_ns, to_ns), counted from the start of the run. */
struct history_builder *history_builder_new(const struct profile *profile, uint64_t from_ns, uint64_t to_ns);
void history_builder_free(struct history_builder *history_builder);
/* Also finds the `own_peaks`, unless it is restored from a checkpoint later. Call before the first change. */
void history_builder_follow_peaks(struct history_builder *history_builder, const struct roster *roster,
                                  const struct accounts *accounts);
/* The builder that it restores into can have steps of another length. */
void history_builder_checkpoint(struct history_builder *history_builder, struct checkpoint *checkpoint);

/* Call before each change, in order of time. */
void history_builder_move_to(struct history_builder *history_builder, uint64_t ticks);

/* Fills in when the charge was made. */
void history_builder_allocated(struct history_builder *history_builder, struct charge *charge,
                               enum memory_kind memory, uint64_t bytes);
void history_builder_released(struct history_builder *history_builder, struct charge charge,
                              enum memory_kind memory, uint64_t bytes, bool leaked, enum fate fate);

/* What is released after this was live at the end. */
void history_builder_pass_end(struct history_builder *history_builder);
/* Gives the history to the result, which has its sites by now. */
void history_builder_finish(struct history_builder *history_builder, uint32_t pid, struct result *result);
