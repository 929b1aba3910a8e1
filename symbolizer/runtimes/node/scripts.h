/*
 * What the preload saw V8 compile in one process. A file has several scripts if it was compiled with several
 * texts. Read-only, and so thread-safe, once filled.
 */
#pragma once

#include <glib.h>

#include "common/metadata.h"
#include "common/runtimes/node/script_record.h"
#include "symbolizer/runtimes/node/code_lines.h"

/* See `common/runtimes/node/script_record.h`. */
struct script {
    char *file;     /* as in its functions' `jit_name` */
    uint64_t hash;  /* of its record, and so the same in every process */
    uint64_t ticks; /* when it was first compiled */
    uint32_t length, lines[SCRIPT_SAMPLES];
    char *link, *inline_map; /* at least one is NULL */
};

/* Where a function is defined, for code that V8 announced with another place. */
struct code_place {
    uint64_t address, time;
    uint32_t line, column;
};

struct scripts;

struct scripts *scripts_new(void);
void scripts_free(struct scripts *scripts);

/* Takes METADATA_SCRIPT and METADATA_CODE_PLACES, in order of time, with terminated text. What is not whole
 * is left out. */
void scripts_add_metadata(struct scripts *scripts, const struct metadata *metadata);

/* The arrays belong to the table. The second is NULL for a file that has none, and if `scripts` is NULL. */
const GPtrArray *scripts_all(const struct scripts *scripts);
const GPtrArray *scripts_of_file(const struct scripts *scripts, const char *file);
const GArray *scripts_code_places(const struct scripts *scripts);
/* Only the thread that names frames may use these. */
struct code_lines *scripts_code_lines(const struct scripts *scripts);
