/* What one process had allocated at one moment, by address and without stacks. A fork's blocks are its own
 * here. */
#pragma once

#include "common/events.h"
#include "symbolizer/unwind/code.h"

struct span {
    uint64_t key; /* the address as the events have it */
    uint64_t size : 63;
    uint64_t is_uncounted : 1;
};

static inline uint64_t span_start(const struct span *span) { return span->key & (POOL_ADDRESS_BIT - 1); }

/* Each array holds `struct span` in order of address. */
struct heap_at {
    GArray *blocks;  /* they do not overlap */
    GArray *inner;   /* blocks that start inside one of those, as a pool's do */
    GArray *objects; /* sampled ones that have an address */
    GArray *handles; /* sampled ones whose number is the address of a word that points to them */
    GTree *mappings; /* struct page_range, with its `kind` */
    uint64_t events_lost;
};

/* Fails if the blocks need more than `room` bytes, and must still be deinitialised. */
bool heap_at_init(struct heap_at *heap, const struct profile *profile, struct code_table *code,
                  const struct profile_process *process, uint64_t ticks, uint64_t room);
void heap_at_deinit(struct heap_at *heap);

/* The index of the first span that starts above an address. */
uint32_t spans_above(const GArray *spans, uint64_t address);
/* The index plus one of the span that holds an address, or 0. An empty one holds its start. */
uint32_t spans_find(const GArray *spans, uint64_t address);
