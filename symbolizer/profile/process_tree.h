/* Builds a profile's processes and threads from its metadata. */
#pragma once

#include "symbolizer/profile/profile.h"

/* The records are in order of time, and their texts are strings that the profile owns. */
void process_tree_build(struct profile *profile, const struct metadata *metadata_records, size_t count);
void process_tree_free(struct profile *profile);

/* Stand-ins for a process or a thread whose metadata is lost. They return the existing one if there is one.
 */
struct profile_process *process_tree_ensure_process(struct profile *profile, uint32_t id);
struct profile_thread *process_tree_ensure_thread(struct profile *profile, struct profile_process *process,
                                                  uint32_t serial);
