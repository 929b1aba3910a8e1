/* Finds the runs in a profile folder. */
#pragma once

#include <glib.h>

#include "common/run.h"

struct run_entry {
    char *id, *folder;
    struct run_control control; /* a copy */
};

/* The readable runs (`struct run_entry`), oldest first. Fails if there is none; the rest become warnings. */
GPtrArray *runs_list(const char *profile_folder, GPtrArray *warnings, GError **error);

/* The run called `id`; or if that is NULL, the newest that this process is not itself part of. */
const struct run_entry *runs_choose(const GPtrArray *runs, const char *id, GError **error);

bool run_control_read(const char *run_folder, struct run_control *out, GError **error);

/* Whether a collector holds its lock on the run, and has not begun to finish it. */
bool run_is_collected(const char *run_folder);
