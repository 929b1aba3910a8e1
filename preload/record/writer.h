/*
 * Writes one ring, for the thread that owns it. Nothing counts until it is committed, so a kill in the middle
 * of a record leaves no trace of it. When no segment is free, the writer drains one itself.
 */
#pragma once

#include "common/chunk.h"
#include "common/metadata.h"
#include "common/ring_file.h"
#include "preload/record/script_frames.h"
#include "preload/stack/side_stack.h"

struct lane_writer {
    uint8_t *at, *end; /* both NULL while no segment is open */
    struct segment *segment;
    uint64_t events; /* in the segment */
    uint64_t *next_sequence;
    uint64_t retry_at_ns; /* after a drain has failed */
    struct lane lane;
};

struct writer {
    struct lane_writer events, metadata_lane;
    size_t margin;                     /* an event starts in a new segment when less than this is left */
    const struct shortcuts *shortcuts; /* NULL until the thread has filled a segment */
    const struct ring_file *ring_file;
    uint32_t ring, thread;
    uint64_t next_clock_ticks;
    _Atomic uint32_t owner_tid; /* 0 once that thread has gone on to another run */
    struct writer *next_retired;

    /* What the reader knows, which a thread record resets. */
    struct event_context context;
    struct registers registers;
    uint64_t stack_top;
    size_t chain_length;
    struct shadow shadow;
    uint32_t code_generation;

    uint32_t segments_continued; /* since the last one that stands alone */
    struct chunk_file file;
    /* Most threads never touch more than the start of these two. */
    struct script_frames scripts; /* a thread record resets these too */
    struct side_stack_buffer side_buffer;
};

/* Takes over a ring that this thread has just claimed. `writer` is zeroed, or has served the same ring. */
void writer_attach(struct writer *writer, struct ring_file *ring_file, uint32_t ring, void *memory,
                   uint32_t thread, uint64_t ticks);

/* These three return false when the ring is full and cannot be drained. */
/* Drops what is not committed, and writes a thread record. */
bool writer_restart(struct writer *writer);
/* Moves to a new segment, between two events. */
bool writer_advance(struct writer *writer);
/* Moves to a new segment, in the middle of an event's stack. */
bool writer_continue(struct writer *writer);

bool writer_metadata(struct writer *writer, const struct metadata *metadata);

INLINE bool writer_has_room(const struct writer *writer) {
    return (size_t)(writer->events.end - writer->events.at) >= writer->margin;
}

INLINE void lane_commit(struct lane_writer *lane) {
    uint64_t size = (uint64_t)(lane->at - lane->segment->data);
    atomic_store_explicit(&lane->segment->committed, lane->events << 32 | size, memory_order_release);
}
