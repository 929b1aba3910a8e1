/* Makes a benchmark of a recorded run. */
#pragma once

#include "runner/results/results.h"

/* `region` may be NULL. A run that lost events gives a benchmark with an error. */
struct benchmark *benchmark_from_run(const char *name, struct recorded_run *run, const char *region,
                                     enum summary_kind kind, GPtrArray *warnings);

/* The others are sums over a whole run. */
static inline bool moment_has_figure(enum gated_figure figure) {
    return figure == FIGURE_PEAK || figure == FIGURE_RESIDENT;
}

/* What was live and resident at one moment. NULL as for `run_summary_at`. */
struct benchmark *benchmark_from_moment(const char *name, struct recorded_run *run, const char *moment,
                                        GPtrArray *warnings, GError **error);
