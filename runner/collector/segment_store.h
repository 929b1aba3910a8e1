/*
 * Empties the rings' sealed segments. It hands those with events to the thread that folds them. Where that
 * would keep a program waiting, it stores them raw, in a backlog that the thread folds later.
 */
#pragma once

#include "symbolizer/symbolizer.h"

/* Of one lane, by segment. Zero it. */
struct handed_segments {
    uint64_t state[EVENT_SEGMENTS], at_ms[EVENT_SEGMENTS];
};

struct segment_store;

/* NULL without memory. `see_metadata` gets each segment of metadata before that is freed. */
struct segment_store *segment_store_new(const struct run *run, struct harvester *harvester,
                                        void (*see_metadata)(const struct segment_view *view, uint32_t index,
                                                             void *context));
/* Returns what `folding_finish` does. From then on all is stored raw. */
bool segment_store_end_folding(struct segment_store *store, uint64_t patience_ms);
void segment_store_free(struct segment_store *store);

void segment_store_use_shortcuts(struct segment_store *store, struct shortcuts *table);
void segment_store_offer(struct segment_store *store, const struct metadata *metadata);
/* For bytes that are in no ring. Returns 0 or -errno. */
int segment_store_write(struct segment_store *store, const struct lane *lane,
                        const struct segment_view *view);

/* Stores the oldest sealed segment raw, or with `also_open` the oldest of any. Returns 1 if it did, 0, or
 * -errno. */
int segment_store_drain(struct segment_store *store, const struct lane *lane, bool also_open, void *context);
/* The same for a lane of events, which may also be left to be folded. */
int segment_store_take(struct segment_store *store, const struct lane *lane, struct handed_segments *handed);

/* Whether segments have been taken that wait for the call below. */
bool segment_store_has_taken(const struct segment_store *store);
/* Call once all the metadata has been offered that was written before the segments were taken. */
void segment_store_hand_over(struct segment_store *store);
