/*
 * The processes and threads that a replay has met: the profile's, then stand-ins for those whose metadata is
 * lost. It owns the stand-ins, and never changes the profile. It belongs to one thread.
 */
#pragma once

#include "symbolizer/profile/profile.h"

struct roster {
    const struct profile *profile;
    GPtrArray *processes, *threads; /* by index. A stand-in process has only an id, an index and a command */
    GHashTable *stand_in_processes, *stand_in_threads;
};

void roster_init(struct roster *roster, const struct profile *profile);
void roster_deinit(struct roster *roster);

/* Both add a stand-in if need be. */
const struct profile_process *roster_process(struct roster *roster, uint32_t id);
const struct profile_thread *roster_thread(struct roster *roster, uint32_t process_id, uint32_t serial);
