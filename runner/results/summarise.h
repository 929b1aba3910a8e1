/* Reduces a profile to a benchmark's figures and call paths. */
#pragma once

#include "runner/results/results.h"
#include "symbolizer/profile/profile.h"
#include "symbolizer/store/store.h"

/* `region` may be NULL. A run that lost events gives a benchmark with an error. */
struct benchmark *benchmark_from_profile(const char *name, struct profile *profile,
                                         struct module_store *store, const char *region, GPtrArray *warnings);
