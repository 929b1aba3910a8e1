/* Analyses a whole run, whose older events may have been replaced by a checkpoint. */
#pragma once

#include "symbolizer/analysis/analyse.h"

/* The checkpoint for a digest at those ticks. `first_needed` is filled as by `replay_list_needed`. */
GBytes *analysis_digest(const struct profile *profile, struct module_store *store, uint64_t until,
                        GHashTable *first_needed, GError **error);

/* All at once, and from the digest's checkpoint if the run has one. */
struct result *analyse(const struct profile *profile, struct module_store *store,
                       const struct analysis_options *options, GError **error);
