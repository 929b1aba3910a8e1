/* Harvests modules on a thread of its own, so that a large one never holds up the draining. */
#pragma once

#include "common/notes.h"

struct harvester;

/* It holds the work back until `harvester_begin`, or the end. */
struct harvester *harvester_new(const char *run_folder);
void harvester_begin(struct harvester *harvester);
/* Takes a note of any kind, and harvests the module if it is a placement. */
void harvester_offer(struct harvester *harvester, const struct note *note);
/* Finishes the work, harvests whatever else the finished run names, and frees the harvester. */
void harvester_finish(struct harvester *harvester);
