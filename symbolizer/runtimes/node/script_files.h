/* Finds and reads the files of a run's scripts and source maps: where they were, or where the user says. */
#pragma once

#include "symbolizer/runtimes/node/run_scripts.h"

/* NULL unless it is a regular file of a size that a script or a map can have. */
GString *script_file_read(const char *path);

/* Whether the file was written after that moment of the run. */
bool script_file_is_newer(const struct run_scripts *run, const char *path, uint64_t ticks);

/*
 * Lists the copies of `path`, which is `script` or its map, that are in `folders`. A folder can stand for any
 * folder above the file, and the longest match comes first. One that would fit another of the run's scripts
 * as well is left out. `folders` ends in NULL, or is NULL.
 */
GPtrArray *script_file_copies(const struct run_scripts *run, char **folders, const char *script,
                              const char *path);
