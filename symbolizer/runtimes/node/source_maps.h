/* Gives a run's JS functions their original files, lines and names. For one thread. */
#pragma once

#include "symbolizer/runtimes/node/jit_name.h"
#include "symbolizer/runtimes/node/run_scripts.h"

struct source_maps;

/* `search_paths` ends in NULL, or is NULL. */
struct source_maps *source_maps_new(const struct run_scripts *run, char **search_paths, GPtrArray *warnings);
void source_maps_free(struct source_maps *maps);

/*
 * Rewrites the function as far as its script's map knows it. A line that is not known to be the file's
 * becomes 0. `scripts` are those of its process, or NULL.
 */
void source_maps_apply(struct source_maps *maps, const struct scripts *scripts, struct jit_name *name);

/*
 * Stores the scripts' maps in the run's folder, the user's own before those of packages. It starts on no
 * script after a quarter of a second. The rest are stored when they are first needed.
 */
void source_maps_harvest(const struct run_scripts *run);
