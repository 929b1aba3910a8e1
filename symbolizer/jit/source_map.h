/* One source map, version 3: from a place in generated JavaScript to the original file, line and name. */
#pragma once

#include <jansson.h>

#include "symbolizer/jit/jit_name.h"

struct source_map;

/* `sources` must be whole paths already. Returns NULL if it is no source map. Any JSON may be given. */
struct source_map *source_map_new(json_t *json);
void source_map_free(struct source_map *map);

/* Rewrites a function's file, line and name, as far as the map knows them. */
void source_map_apply(const struct source_map *map, struct jit_name *name);
