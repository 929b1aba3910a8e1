/* Reads a run's folder into a profile, which the caller owns. */
#pragma once

#include "symbolizer/profile/profile.h"

struct profile *profile_open(const char *run_folder, GError **error);
void profile_free(struct profile *profile);

/* Gives a collector that is finishing the run a few seconds to do so. */
void profile_await_collector(const char *run_folder);
