/* Builds a profile's processes and threads from its metadata. */
#pragma once

#include "symbolizer/profile/profile.h"

/* The records are in order of time, and their texts are strings that the profile owns. */
void process_tree_build(struct profile *profile, const struct metadata *metadata_records, size_t count);
void process_tree_free(struct profile *profile);
