/*
 * The heap blocks that are live in one process, by address. This is the analysis's hottest path, and open
 * addressing is several times faster here than a general table.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/hash.h"
#include "symbolizer/analysis/checkpoint.h"

struct live_block {
    uint64_t address; /* 0 in an empty slot */
    uint64_t size;
    struct charge charge;
};

/* A zeroed one is empty. */
struct live_blocks {
    struct live_block *slots;
    size_t count, mask;
    unsigned bits;
};

void live_blocks_deinit(struct live_blocks *blocks);
void live_blocks_checkpoint(struct live_blocks *blocks, struct checkpoint *checkpoint);
void live_blocks_grow(struct live_blocks *blocks);
/* Appends the addresses in [start, start + size) to `out`, an array of uint64_t. */
void live_blocks_list(const struct live_blocks *blocks, uint64_t start, uint64_t size, GArray *out);

/* The blocks of one stretch of addresses have their homes among so many neighbouring slots. */
enum { STRETCH_BITS = 8, STRETCH_SLOTS = 16 };

/* Blocks that are close in memory are often freed together, so they stay close here too. */
static inline size_t live_blocks_home(const struct live_blocks *blocks, uint64_t address) {
    return (hash_index(address >> STRETCH_BITS, blocks->bits) + (address >> 4) % STRETCH_SLOTS) &
           blocks->mask;
}

/* The slot that holds `address`, or the empty one where it would go. The table must have slots. */
static inline struct live_block *live_blocks_slot(const struct live_blocks *blocks, uint64_t address) {
    size_t index = live_blocks_home(blocks, address);
    while (blocks->slots[index].address && blocks->slots[index].address != address)
        index = (index + 1) & blocks->mask;
    return &blocks->slots[index];
}

/* The slot for a new block, which the caller must fill. It still holds any block that was live at the
 * address. */
static inline struct live_block *live_blocks_place(struct live_blocks *blocks, uint64_t address) {
    if (__builtin_expect(blocks->count * 2 >= blocks->mask, 0)) live_blocks_grow(blocks);
    struct live_block *slot = live_blocks_slot(blocks, address);
    blocks->count += !slot->address;
    return slot;
}

static inline bool live_blocks_take(struct live_blocks *blocks, uint64_t address, struct live_block *out) {
    struct live_block *slot = blocks->slots ? live_blocks_slot(blocks, address) : NULL;
    if (!slot || !slot->address) return false;
    *out = *slot;
    blocks->count--;
    size_t hole = (size_t)(slot - blocks->slots);
    for (size_t next = (hole + 1) & blocks->mask; blocks->slots[next].address;
         next = (next + 1) & blocks->mask) {
        size_t home = live_blocks_home(blocks, blocks->slots[next].address);
        if (((next - home) & blocks->mask) < ((next - hole) & blocks->mask)) continue;
        blocks->slots[hole] = blocks->slots[next];
        hole = next;
    }
    blocks->slots[hole].address = 0;
    return true;
}
