/*
 * The source maps of a run's scripts. Each is harvested into the run's folder, without the sources' text. For
 * one thread.
 */
#pragma once

#include "symbolizer/jit/source_map.h"
#include "symbolizer/profile/profile.h"

struct source_maps;

struct source_maps *source_maps_new(const struct profile *profile, GPtrArray *warnings);
void source_maps_free(struct source_maps *maps);

/* Harvests the script's map if it is not stored yet. NULL if it has none. */
const struct source_map *source_maps_find(struct source_maps *maps, const char *script);

/* Harvests the map of every script that has generated code. */
void source_maps_harvest(const struct profile *profile);
