/*
 * The index of a run's chunks, in its files and still in its rings. Only headers are held in memory. Once
 * built it is read-only, so any thread may load chunks, each with its own reader.
 */
#pragma once

#include <glib.h>

#include "symbolizer/profile/chunk_place.h"

struct chunk_index {
    GArray *chunks; /* by kind, stream and sequence; the longest copy first */
    GStringChunk *paths;
    GHashTable *running; /* the ids of the processes that were still recording */
    uint64_t cut_ticks;  /* a snapshot of a running program ends here; otherwise UINT64_MAX */
    uint64_t damaged_bytes, missing_chunks;
};

void chunk_index_init(struct chunk_index *index, const char *run_folder, const struct run_control *control,
                      GPtrArray *warnings);
void chunk_index_deinit(struct chunk_index *index);

/* Whether any process still has a ring of the run mapped. */
bool run_is_recording(const char *run_folder);

struct chunk_reader;

struct chunk_reader *chunk_reader_new(void);
void chunk_reader_free(struct chunk_reader *reader);
/* Tries each copy. The bytes last until the reader's next use. */
bool chunk_load(struct chunk_reader *reader, const struct chunk *chunk, struct cursor *out);
