/*
 * A chunk is a drained segment: a header and one zstd frame. Chunks are appended to `chunks-*` files in any
 * order. The header has its own check and the frame a checksum, so a reader can skip damage and go on.
 * Metadata is small and everything depends on it, so each of its chunks also goes to a `spare-*` file.
 */
#pragma once

#include "common/cursor.h"
#include "common/ring.h"
#include "common/run.h"

#define CHUNK_FILE_PREFIX "chunks-"
#define SPARE_FILE_PREFIX "spare-"
/* Only the collector writes these. It removes a backlog once all its chunks are in a folded file. */
#define FOLDED_FILE_PREFIX "folded-"
#define BACKLOG_FILE_PREFIX "backlog-"

/* In a run with a limit on its size, this file replaces the others from time to time. */
#define DIGEST_FILE "digest"
#define NEXT_DIGEST "next-digest"

/* Whether a file of the run has one of the four prefixes. */
bool chunk_file_is_loose(const char *name);

/* Beside enum lane_kind. */
enum folded_kind {
    CHUNK_FOLDED_EVENTS = LANE_COUNT, /* stands for the segment of events with its stream and sequence */
    CHUNK_FOLDED_STACKS,
    /*
     * A piece of the state after the events up to `first_ticks`. `events` is how many of the collector's
     * chunks of metadata the digest replaces.
     */
    CHUNK_CHECKPOINT,
    CHUNK_KINDS,
};

/* The collector's own metadata, and the name of its files. */
#define COLLECTOR_STREAM UINT32_MAX

struct chunk_header {
    char magic[4];
    uint32_t kind; /* enum lane_kind or enum folded_kind */
    uint32_t stream;
    uint32_t events;
    uint64_t sequence;
    struct segment_label label;
    uint32_t raw_size, stored_size;
    uint64_t check;
};

struct chunk_header chunk_header_for(const struct lane *lane, const struct segment_view *view);

/* Compresses and writes chunks, without malloc. It belongs to one thread at a time. */
struct drain;

/* zstd's levels. */
enum { RAW_LEVEL = 1, FOLDED_LEVEL = 3 };

struct drain *drain_new(size_t segment_bytes_max, int level);
void drain_free(struct drain *drain);
size_t drain_capacity(const struct drain *drain);

/* The files that one writer appends to. It goes on to the next part at a limit on file size. */
struct chunk_file {
    const char *prefix;
    uint32_t writer; /* the owner's stream, or COLLECTOR_STREAM */
    uint32_t part;
};

/* Returns a header that its frame follows, until the next use; or NULL. */
const struct chunk_header *drain_pack(struct drain *drain, struct chunk_header label, const void *data);

/* Returns 0 or -errno. */
int drain_write(struct drain *drain, const struct run *run, struct chunk_file *file, const struct lane *lane,
                const struct segment_view *view);
/* The same for `label.raw_size` bytes that are in no ring. */
int drain_write_chunk(struct drain *drain, const struct run *run, struct chunk_file *file,
                      struct chunk_header label, const void *data);
const char *chunk_file_path(const struct run *run, struct chunk_file file, char buffer[PATH_MAX]);

enum { CHUNK_MAGIC_SIZE = 4 };
#define CHUNK_MAGIC "MTck"

/* Fails unless the cursor is at a sound header. */
bool chunk_header_read(struct cursor *cursor, struct chunk_header *out);
