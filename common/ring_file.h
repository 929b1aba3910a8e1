/*
 * A ring file, `rings-<number>`, holds rings that are shared by all the processes of a run. A thread claims a
 * ring that is new or whose owner has ended, and carries on where that owner stopped. So a short process or
 * thread costs no file, and a process that can no longer open the profile still gets rings.
 *
 * Everything here is safe across threads and processes. Functions that can fail return 0 or -errno.
 */
#pragma once

#include "common/ring.h"
#include "common/run.h"
#include "common/shortcuts.h"

#define RING_FILE_PREFIX "rings-"

enum { RING_FILE_RINGS_MAX = 1022, RING_FILES_MAX = 256 };

/* A claim is `process << 32 | tid`, or one of these. */
#define CLAIM_NONE UINT64_C(0)
#define CLAIM_CHANGING UINT64_MAX

struct process_identity {
    uint32_t id; /* within the run */
    uint32_t pid;
    uint32_t pid_namespace; /* 0 if unknown */
};

struct ring_owner {
    _Atomic uint64_t claim; /* its release publishes the two fields below */
    uint32_t pid, pid_namespace;
    uint64_t next_sequence[LANE_COUNT];
};

struct ring_file_geometry {
    uint16_t capacity; /* in rings */
    uint16_t header_kib;
    uint16_t segment_kib[LANE_COUNT];
};

struct ring_file_header {
    _Atomic uint64_t geometry; /* struct ring_file_geometry, set by the first to open the file */
    _Atomic uint32_t ready;    /* rings that have their disk space */
    _Atomic uint32_t used;     /* rings that have ever been handed out */
    _Atomic uint32_t probe;    /* where the search for an ended owner goes on */
    _Alignas(64) struct ring_owner owners[];
};

struct ring_file {
    struct ring_file_header *header;
    struct ring_file_geometry geometry;
    uint32_t number;
};

/* Maps the header, and creates the file if it is missing. */
int ring_file_open(const struct run *run, uint32_t number, struct ring_file *out);
void ring_file_close(struct ring_file *ring_file);
const char *ring_file_path(const struct run *run, uint32_t number, char buffer[PATH_MAX]);
/* Takes the geometry from a header that is not trusted. */
bool ring_file_read_geometry(const struct ring_file_header *header, struct ring_file_geometry *out);

/*
 * Gives disk space to the first `rings` rings, so that writing them cannot raise SIGBUS. Most threads record
 * little, so all but the first few rings start small: only the beginning of each segment has space, and may
 * be written.
 */
int ring_file_grow(const struct run *run, struct ring_file *ring_file, uint32_t rings);
/* Gives space to the rest of a ring, if it is small. */
int ring_file_grow_ring(const struct run *run, const struct ring_file *ring_file, uint32_t ring,
                        void *ring_memory);
bool ring_is_small(const struct ring_file *ring_file, uint32_t ring, const void *ring_memory);
/* Of each segment of a small ring, with its header. */
size_t small_segment_bytes(enum lane_kind kind);

/* They lie behind the owners. NULL in a file that has no room for them. */
struct shortcuts *ring_file_shortcuts(const struct ring_file *ring_file);

size_t ring_file_ring_bytes(const struct ring_file_geometry *geometry);
size_t ring_file_ring_offset(const struct ring_file_geometry *geometry, uint32_t ring);
struct lane ring_file_lane(const struct ring_file *ring_file, uint32_t ring, void *ring_memory,
                           enum lane_kind kind);

/* Maps a ring without a descriptor, by duplicating the header's mapping. NULL where that is not possible. */
void *ring_file_map_ring_beside_header(const struct ring_file *ring_file, uint32_t ring);
void *ring_file_map_ring(const struct run *run, const struct ring_file *ring_file, uint32_t ring);

/* Returns a ring's index; -EAGAIN if the ring file must grow first, -ENOSPC if it cannot. */
int ring_file_claim(struct ring_file *ring_file, const struct process_identity *process, uint32_t tid);
void ring_file_unclaim(struct ring_file *ring_file, uint32_t ring);

uint32_t pid_namespace_id(void);
