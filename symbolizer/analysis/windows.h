/* The spans of time in which allocations count: the whole run, `--from` to `--to`, or each turn of a region.
 */
#pragma once

#include "symbolizer/profile/profile.h"

struct window {
    uint64_t from, to; /* ticks, both inclusive */
};

/* In order, and apart from each other. `region` may be NULL. */
GArray *windows_find(const struct profile *profile, const char *region, struct window bounds);

/* For each process's index, whether it marked the region or descends from one that did. */
bool *region_processes(const struct profile *profile, const char *region);
