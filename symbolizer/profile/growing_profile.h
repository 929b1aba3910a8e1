/* What unwinding needs of a run that is still going on: its processes, their placements and their runtimes.
 */
#pragma once

#include "symbolizer/profile/profile.h"

struct profile *growing_profile_new(const struct run_control *control);
void growing_profile_free(struct profile *profile);

bool growing_profile_needs(const struct metadata *metadata);
/* Takes records as a chunk holds them, in any order. One that comes again does no harm. Returns whether it
 * needed any. */
bool growing_profile_add(struct profile *profile, const uint8_t *records, size_t size);
