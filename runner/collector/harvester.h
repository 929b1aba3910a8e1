/* Harvests modules on a thread of its own, so that a large one never holds up the draining. */
#pragma once

#include "common/metadata.h"

struct harvester;

/* The working directory is the run's folder. */
struct harvester *harvester_new(void);

/* Takes a metadata record of any kind, and harvests the module if it is a placement. */
void harvester_offer(struct harvester *harvester, const struct metadata *metadata);
/*
 * Finishes the work, harvests whatever else the finished run names, and frees the harvester. If `patience_ms`
 * is not 0 and runs out, the rest is left to the symbolizer, and this process must exit without writing more
 * files.
 */
void harvester_finish(struct harvester *harvester, uint64_t patience_ms);
