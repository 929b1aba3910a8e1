/* Which file was mapped where in one process, over time. Read-only, and so thread-safe, once filled. */
#pragma once

#include <glib.h>

#include "common/module_key.h"

struct placement {
    uint64_t ticks;
    uint64_t start, end, file_offset;
    const char *path; /* NULL: the range was unmapped */
    const struct module_identity *identity;
    bool is_memtrack;
};

struct placements {
    GPtrArray *ranges; /* for each range of addresses, a GArray of its placements in order of time */
};

void placements_init(struct placements *placements);
void placements_deinit(struct placements *placements);

void placements_add(struct placements *placements, const struct placement *placement);

/* The last thing that happened at an address up to `ticks`, or NULL. Lowers `*until` to when the next does.
 */
const struct placement *placements_find(const struct placements *placements, uint64_t address, uint64_t ticks,
                                        uint64_t *until);
