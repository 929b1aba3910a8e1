/*
 * Which addresses are or have been executable, in steps of 64 KiB. Only words that pass this test, or point
 * into the stack, are recorded. It only ever grows, and is safe across threads and signals.
 */
#pragma once

#include "preload/base.h"

enum { CODE_STEP_BITS = 16, CODE_LEAVES = 256, CODE_LEAF_WORDS = (1 << (32 - CODE_STEP_BITS)) / 64 };

struct code_map {
    /* Grows with the map. A word that was cleared before may be a code address now. */
    _Atomic uint32_t generation;
    _Atomic uint8_t leaf_of[1 << 16]; /* for each 4 GiB; leaf 0 stays empty */
    _Atomic uint64_t leaves[CODE_LEAVES][CODE_LEAF_WORDS];
};

extern struct code_map code_map;

/* Returns whether the map grew. */
bool code_map_add(uint64_t start, uint64_t size);
bool code_map_overlaps(uint64_t start, uint64_t size);

INLINE bool code_map_holds(uint64_t address) {
    address = address >> 48 ? 0 : address;
    uint8_t leaf = atomic_load_explicit(&code_map.leaf_of[address >> 32], memory_order_relaxed);
    uint32_t step = (uint32_t)address >> CODE_STEP_BITS;
    return atomic_load_explicit(&code_map.leaves[leaf][step / 64], memory_order_relaxed) >> step % 64 & 1;
}
