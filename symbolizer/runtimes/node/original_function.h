/* Gives a generated function its original file, line and name, from a source map. */
#pragma once

#include "symbolizer/runtimes/node/jit_name.h"
#include "symbolizer/runtimes/node/source_map.h"

/*
 * Returns false, and changes nothing, where the map does not cover the function. It keeps its generated name
 * where the original is not certain. `classes` is from `script_text_classes`, or NULL.
 */
bool original_function(const struct source_map *map, json_t *classes, struct jit_name *name);
