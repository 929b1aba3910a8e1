/* Scans a run that is recording. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* `pid` may be 0, for all its processes. Fails if none could be scanned. */
bool snapshot_run(const char *run_folder, uint32_t pid, GError **error);
