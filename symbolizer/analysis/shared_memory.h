/*
 * Memory that several mappings can share, in one process or in many. Each part of an object counts once, from
 * when it is first mapped writable until the last such mapping goes.
 */
#pragma once

#include "symbolizer/analysis/page_ranges.h"

/* Maps an object's number to its ranges, by offset. */
GHashTable *shared_memory_new(void);
void shared_memory_checkpoint(GHashTable *objects, struct checkpoint *checkpoint);

/* Adds a writable mapping. `charge` is called for each part that nobody is charged for yet, and may fill it
 * in. */
void shared_memory_hold(GHashTable *objects, const struct page_range *mapping,
                        void (*charge)(struct page_range *part, void *context), void *context);

/* Appends the parts that have lost their last mapping to `out`, at the addresses that they had in this one.
 */
void shared_memory_release(GHashTable *objects, const struct page_range *mapping, GArray *out);
