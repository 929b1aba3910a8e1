/*
 * Which addresses are or have been executable, in steps of 64 KiB. Only words that pass this test, or point
 * into the stack, are recorded. It only ever grows, and is safe across threads and signals.
 */
#pragma once

#include "preload/base.h"

enum {
    CODE_STEP_BITS = 16,
    CODE_LEAVES = 64,
    CODE_LEAF_STEPS = 1 << (32 - CODE_STEP_BITS),
    CODE_SPANS = 1 << 16
};

struct code_map {
    _Atomic uint8_t leaves[CODE_LEAVES][CODE_LEAF_STEPS]; /* the first stays empty */
    _Atomic uint8_t leaf_of[CODE_SPANS + 1];              /* for each 4 GiB, and for all that is no address */
    /* Grows with the map. A word that was cleared before may be a code address now. */
    _Atomic uint32_t generation;
};

extern HIDDEN struct code_map code_map;

/* Returns whether the map grew. */
bool code_map_add(uint64_t start, uint64_t size);
bool code_map_overlaps(uint64_t start, uint64_t size);

/* Returns 0 or 1. */
INLINE uint8_t code_map_holds(uint64_t address) {
    uint64_t span = address >> 32 < CODE_SPANS ? address >> 32 : CODE_SPANS;
    uint8_t leaf = atomic_load_explicit(&code_map.leaf_of[span], memory_order_relaxed);
    return atomic_load_explicit(&code_map.leaves[leaf][(uint32_t)address >> CODE_STEP_BITS],
                                memory_order_relaxed);
}
