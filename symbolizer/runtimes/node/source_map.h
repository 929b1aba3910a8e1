/*
 * One source map or index map, as ECMA-426 defines them: from a place in generated JavaScript to the original
 * file, line and name. Lines and columns count from 0 here.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define SOURCE_MAP_JSON_FLAGS (JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)

struct source_map;

/* Any JSON may be given. Sources are resolved against `folder`, or without one are left as they are. */
struct source_map *source_map_new(json_t *json, const char *folder);
void source_map_free(struct source_map *map);

/* Whether some or all of it broke the rules. That part maps to nothing. */
bool source_map_is_damaged(const struct source_map *map);
/* NULL unless it has exactly one. */
const char *source_map_only_source(const struct source_map *map);

struct original_place {
    uint32_t generated_column; /* where the mapping starts */
    const char *source, *name; /* either may be NULL; they belong to the map */
    uint32_t line, column;
};

/* Finds the last mapping on the line that starts at or before the column. */
bool source_map_find(const struct source_map *map, uint32_t line, uint32_t column,
                     struct original_place *out);

/* A path, for a relative or file: URL. Another URL stays as it is. The caller frees it. */
char *source_map_resolve(const char *url, const char *folder);
