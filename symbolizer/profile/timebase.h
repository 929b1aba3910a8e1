/* Converts between ticks and CLOCK_MONOTONIC nanoseconds, along a line through the run's clock points. */
#pragma once

#include <glib.h>

#include "common/clock.h"

struct timebase {
    GArray *points; /* struct clock_point, rising in both */
};

/* Takes `points`, in any order. */
void timebase_init(struct timebase *timebase, struct clock_point origin, bool use_counter, GArray *points);
void timebase_deinit(struct timebase *timebase);

/* Both keep 0 and UINT64_MAX, which stand for "always". */
uint64_t timebase_ns(const struct timebase *timebase, uint64_t ticks);
uint64_t timebase_ticks(const struct timebase *timebase, uint64_t ns);
