/* Builds a profile's processes and threads from its metadata. */
#pragma once

#include "symbolizer/profile/profile.h"

void process_tree_init(struct profile *profile);
/*
 * The records are in order of time, and their texts are strings that the profile owns. Execs, ends and
 * regions are matched only within one call.
 */
void process_tree_add(struct profile *profile, const struct metadata *metadata_records, size_t count);
void process_tree_free(struct profile *profile);
