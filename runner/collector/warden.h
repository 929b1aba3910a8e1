/* Keeps a run within its size, from a thread of its own. The working directory is the run's folder. */
#pragma once

#include "common/run.h"

struct warden;

/* NULL if the run has no limit. */
struct warden *warden_new(struct run_control *control);
/* Nothing of its making changes the folder afterwards. */
void warden_free(struct warden *warden);
