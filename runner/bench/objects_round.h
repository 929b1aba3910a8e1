/*
 * The round that measures objects. It samples densely and forces collections, which would move the other
 * figures, so it is a run of its own.
 */
#pragma once

#include "runner/bench/round.h"

/* A copy of the settings for the other rounds, which only find out whether there are objects to measure. */
char **objects_round_environment_of_others(char **environment);

/* Adds the figure to the target's benchmarks, which are those from `first` on. It runs only if one has
 * objects. */
void objects_round_run(const struct target *target, char **environment, GPtrArray *results, guint first,
                       GPtrArray *warnings);
