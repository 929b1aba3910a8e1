/*
 * One bit for each aligned address, so that a free can tell with two loads whether its block was recorded,
 * however many are. A page of bits becomes resident with its first mark, and covers 256 KiB. Safe across
 * threads.
 */
#pragma once

#include "preload/base.h"

enum { MARK_STEP_BITS = 3, MARK_LEAF_BITS = 29, MARK_ADDRESS_BITS = 48 };

/* NULL until `address_marks_init`. */
extern HIDDEN _Atomic uint8_t *_Atomic *address_marks;

/* Both fail without memory. */
bool address_marks_init(void);
bool address_mark(const void *block);

INLINE _Atomic uint8_t *_Atomic *address_mark_leaf(uint64_t address) {
    return &address_marks[(address & ((UINT64_C(1) << MARK_ADDRESS_BITS) - 1)) >> MARK_LEAF_BITS];
}

INLINE uint32_t address_mark_index(uint64_t address) {
    return (uint32_t)(address & ((1U << MARK_LEAF_BITS) - 1)) >> MARK_STEP_BITS;
}

INLINE bool address_is_marked(const void *block) {
    const _Atomic uint8_t *leaf =
        atomic_load_explicit(address_mark_leaf((uint64_t)block), memory_order_acquire);
    uint32_t index = address_mark_index((uint64_t)block);
    return leaf && atomic_load_explicit(&leaf[index / 8], memory_order_relaxed) >> index % 8 & 1;
}

/* It must be marked. */
void address_unmark(const void *block);
