/*
 * Poisson sampling by bytes: a block of n bytes is picked with probability 1 - exp(-n / mean). The picked
 * addresses are remembered, so that only their frees are recorded. No function here takes a lock.
 */
#pragma once

#include "preload/base.h"

enum {
    SAMPLER_FILTER_BITS = 14,
    /* A slot of the filter has a count in its low bits. */
    SLOT_IS_WATCHED = 1 << 14,
    SLOT_IS_OPEN = 1 << 15,
};

/* Never negative between calls, and 0 without sampling. malloc's entry stub counts it down too. */
extern THREAD_LOCAL int64_t sampler_bytes_left;
/* How many remembered addresses have each hash. Nearly every free stops at this. */
extern HIDDEN _Atomic uint16_t sampler_filter[1 << SAMPLER_FILTER_BITS];

/* The bytes from one pick to the next. */
int64_t sampler_draw_interval(uint64_t mean);
/* Call when `sampler_bytes_left` has gone below zero. */
bool sampler_pick(uint64_t mean);

/* Fails without memory. */
bool sampler_remember(const void *block);
bool sampler_forget(const void *block);
void sampler_forget_range(const void *start, size_t size);
/* Until this is called, `sampler_lets_pass` is false for every block. */
void sampler_open(void);
void sampler_close(void);
/*
 * For a caller whose every call must be seen, as the loader's. The thread's next allocation and the free of
 * this block will not be passed on unseen.
 */
void sampler_watch(const void *block);
/*
 * Returns whether a thread can still have bytes left from an earlier attachment with another mean. Its calls
 * must then not be passed on unseen until it has called `sampler_begin_thread`, which drops those bytes.
 */
bool sampler_begin_attachment(uint64_t mean);
void sampler_begin_thread(uint64_t mean);
/* Makes a forked child's picks independent of its parent's. */
void sampler_after_fork(void);

/* A failed call can have a size that is negative as a signed number, and would put off every later pick. */
INLINE bool sampler_picks(size_t size, uint64_t mean) {
    return unlikely((sampler_bytes_left -= (int64_t)(size & INT64_MAX)) < 0) && sampler_pick(mean);
}

INLINE _Atomic uint16_t *sampler_filter_slot(const void *block) {
    /* In 32 bits, this takes half the instructions of `hash_index`. */
    return &sampler_filter[(uint32_t)(uintptr_t)block * 0x9e3779b1 >> (32 - SAMPLER_FILTER_BITS)];
}

INLINE bool sampler_lets_pass(const void *block) {
    return atomic_load_explicit(sampler_filter_slot(block), memory_order_relaxed) == SLOT_IS_OPEN;
}

INLINE bool sampler_may_hold(const void *block) {
    return atomic_load_explicit(sampler_filter_slot(block), memory_order_relaxed) % SLOT_IS_WATCHED;
}

/* Whether the block was picked. It is forgotten if so. */
INLINE bool sampler_releases(const void *block) {
    return unlikely(sampler_may_hold(block)) && sampler_forget(block);
}
