/* The resident memory of a run's processes together, from the collector's samples. */
#pragma once

#include "symbolizer/profile/profile.h"

/* `struct rss_sample`s in order of time. `pid` may be 0, for all. Shared pages count in each process. */
GArray *rss_over_time(const struct profile *profile, uint32_t pid);
uint64_t rss_peak(const struct profile *profile, uint32_t pid, uint64_t from_ticks, uint64_t to_ticks);
