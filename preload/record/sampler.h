/*
 * Poisson sampling by bytes: a block of n bytes is picked with probability 1 - exp(-n / mean). The picked
 * addresses are remembered, so that only their frees are recorded. No function here takes a lock.
 */
#pragma once

#include "common/hash.h"
#include "preload/base.h"

enum { SAMPLER_FILTER_BITS = 14 };

/* Never negative between calls, and 0 without sampling. malloc's entry stub counts it down too. */
extern THREAD_LOCAL int64_t sampler_bytes_left;
/* How many remembered addresses have each hash. Nearly every free stops at a zero here. */
extern HIDDEN _Atomic uint16_t sampler_filter[1 << SAMPLER_FILTER_BITS];

/* The bytes from one pick to the next. */
int64_t sampler_draw_interval(uint64_t mean);
/* Call when `sampler_bytes_left` has gone below zero. */
bool sampler_pick(uint64_t mean);

/* Fails without memory. */
bool sampler_remember(const void *block);
bool sampler_forget(const void *block);
void sampler_forget_range(const void *start, size_t size);
/* Makes a forked child's picks independent of its parent's. */
void sampler_after_fork(void);

/* A failed call can have a size that is negative as a signed number, and would put off every later pick. */
INLINE bool sampler_picks(size_t size, uint64_t mean) {
    return unlikely((sampler_bytes_left -= (int64_t)(size & INT64_MAX)) < 0) && sampler_pick(mean);
}

INLINE _Atomic uint16_t *sampler_filter_slot(const void *block) {
    return &sampler_filter[hash_index((uint64_t)block, SAMPLER_FILTER_BITS)];
}

/* Whether the block was picked. It is forgotten if so. */
INLINE bool sampler_releases(const void *block) {
    return unlikely(atomic_load_explicit(sampler_filter_slot(block), memory_order_relaxed)) &&
           sampler_forget(block);
}
