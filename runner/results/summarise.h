/* Makes a benchmark of a recorded run. */
#pragma once

#include "runner/results/results.h"

/* `region` may be NULL. A run that lost events gives a benchmark with an error. */
struct benchmark *benchmark_from_run(const char *name, struct recorded_run *run, const char *region,
                                     enum summary_kind kind, GPtrArray *warnings);
