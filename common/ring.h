/*
 * A ring is shared memory that one thread at a time writes. It has two lanes, for events and for metadata,
 * and each lane has a few segments. A segment is opened, filled, sealed, and drained into one chunk.
 *
 * There is no lock that a killed process could leave held. Anyone may drain a sealed segment: it writes the
 * chunk, and only then frees the segment. If two do so at once, the reader drops the second copy.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum lane_kind { LANE_EVENTS, LANE_METADATA, LANE_COUNT };

enum { EVENT_SEGMENTS = 3, METADATA_SEGMENTS = 2, SEGMENT_BYTES_MAX = 1 << 20 };

enum segment_phase { SEGMENT_FREE, SEGMENT_OPEN, SEGMENT_SEALED };

enum segment_link {
    LINKED_TO_PREVIOUS = 1, /* it decodes only after the lane's previous segment */
    LINKED_TO_NEXT = 2,     /* the next one needs it in that way; set as it is sealed */
};

/* What a segment and the chunk made from it say about their bytes. */
struct segment_label {
    uint64_t first_ticks;
    uint32_t first_process;
    uint32_t links; /* enum segment_link */
};

struct segment {
    _Atomic uint64_t state;     /* sequence << 2 | phase; 0 when free */
    _Atomic uint64_t committed; /* events << 32 | bytes; the writer's release pairs with segment_read */
    struct segment_label label;
    _Atomic uint32_t ring_is_grown; /* only in a ring's first segment; see ring_file.h */
    _Alignas(64) uint8_t data[];
};

struct lane {
    uint8_t *memory;
    uint32_t segments, segment_bytes;
    uint32_t stream; /* names the ring within its run */
    enum lane_kind kind;
};

/* The committed part of a segment. */
struct segment_view {
    uint64_t state;
    struct segment_label label;
    uint32_t size, events;
    const uint8_t *data;
};

static inline enum segment_phase segment_phase(uint64_t state) { return state & 3; }
static inline uint64_t segment_sequence(uint64_t state) { return state >> 2; }

static inline struct segment *lane_segment(const struct lane *lane, uint32_t index) {
    return (struct segment *)(lane->memory + (size_t)index * lane->segment_bytes);
}

/* A ring's very last byte stays unused, since writing it is one way to grow a ring file. */
static inline size_t lane_capacity(const struct lane *lane) {
    return lane->segment_bytes - sizeof(struct segment) - 1;
}

/*
 * Fails if the segment is free. Anyone but the ring's owner passes `copy`, of the lane's capacity, because
 * the owner may reuse the segment at any moment.
 */
bool segment_read(const struct lane *lane, struct segment *segment, uint8_t *copy, struct segment_view *out);

/* Frees a segment whose chunk has been written, unless someone else already has. */
static inline void segment_release(struct segment *segment, const struct segment_view *view) {
    uint64_t expected = view->state;
    atomic_compare_exchange_strong(&segment->state, &expected, 0);
}
