/* Runs a target once under the preload, and measures it. */
#pragma once

#include "runner/bench/config.h"
#include "runner/results/results.h"

/*
 * Returns its benchmarks: the command as a whole and each region that it marked, or those of a CodSpeed
 * suite. If it fails, that is one benchmark with an error. `environment` has the settings.
 */
GPtrArray *round_run(const struct target *target, char **environment, enum summary_kind kind,
                     GPtrArray *warnings);

/* The signal that asked this process to stop during a round, or 0. */
int round_interruption(void);

/* Whether a round can switch address randomisation off. Container engines often forbid that. */
bool round_can_fix_addresses(void);
