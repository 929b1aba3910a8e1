/*
 * Where a script's lines lead: to its own file, through a source map, or nowhere. That is worked out from
 * what the preload noted and from the files. What a later reader could not tell without the files is stored
 * in the run's folder: a line of JSON, and then the map as `source_map_strip` leaves it.
 */
#pragma once

#include "symbolizer/runtimes/node/run_scripts.h"
#include "symbolizer/runtimes/node/script_text.h"
#include "symbolizer/runtimes/node/source_map.h"

/* Why a script is not mapped, or not wholly. */
enum origin_problem {
    ORIGIN_SOUND,
    ORIGIN_CHANGED,
    ORIGIN_MAP_MISSING,
    ORIGIN_MAP_DAMAGED,
    ORIGIN_TRANSFORMED, /* by a loader that gave no map */
    ORIGIN_PROBLEM_COUNT,
};

struct script_origin {
    enum origin_problem problem;
    bool has_own_lines;         /* V8's lines are those of the script's file */
    uint32_t first_mapped_line; /* from 1; a wrapper shifts the columns of the first */
    struct source_map *map;     /* or NULL */
    json_t *classes;            /* or NULL */
};

/*
 * `script` is NULL if the preload noted none for the file, which is then taken to be what V8 compiled.
 * `search_paths` ends in NULL, or is NULL.
 */
struct script_origin *script_origin_new(const struct run_scripts *run, char **search_paths, const char *file,
                                        const struct script *script);
void script_origin_free(struct script_origin *origin);

/* Only stores it. */
void script_origin_harvest(const struct run_scripts *run, const struct script *script);
