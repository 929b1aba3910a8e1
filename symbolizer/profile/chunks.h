/*
 * The index of a run's chunks, in its files and still in its rings. Only headers are held in memory. Once
 * built it is read-only, so any thread may load chunks, each with its own reader.
 */
#pragma once

#include <glib.h>

#include "symbolizer/profile/chunk_place.h"

struct chunk_index {
    GArray *chunks; /* by kind, stream and sequence; the fullest copy first */
    GStringChunk *paths;
    GHashTable *running; /* the ids of the processes that were still recording */
    uint64_t cut_ticks;  /* a snapshot of a running program ends here; otherwise UINT64_MAX */
    uint64_t damaged_bytes, missing_chunks;
    /* With a digest: the time of its checkpoint, and how many chunks of the collector's it replaces. */
    uint64_t digested_until, digested_chunks;
    int hold; /* while it is open, the collector removes no backlog; or -1 */
};

void chunk_index_init(struct chunk_index *index, const char *run_folder, const struct run_control *control,
                      GPtrArray *warnings);
void chunk_index_deinit(struct chunk_index *index);

/* The chunks of the files in a folder whose names start with `prefix`, as they lie there. */
void chunk_index_init_some(struct chunk_index *index, const char *run_folder, const char *prefix);
/* The same for one file. */
void chunk_index_init_file(struct chunk_index *index, const char *path);
/* Removes a file of chunks, unless a reader may need it. */
bool chunk_file_remove(const char *run_folder, const char *path);

/* Whether any process still has a ring of the run mapped. */
bool run_is_recording(const char *run_folder);

/* The digest's checkpoint, as far as it can be read. */
GBytes *chunk_index_checkpoint(const struct chunk_index *index);

struct chunk_reader;

/* It must not outlast the index whose chunks it has loaded. */
struct chunk_reader *chunk_reader_new(void);
void chunk_reader_free(struct chunk_reader *reader);
/* Returns the first copy that can be read, or NULL. The bytes last until the reader's next use. */
const struct chunk *chunk_load(struct chunk_reader *reader, const struct chunk *chunk, struct cursor *out);
