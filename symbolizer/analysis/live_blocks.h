/*
 * The heap blocks that are live in one process, by address. This is the analysis's hottest path, and most of
 * its memory. Blocks that start on one page share a small array, so each takes 17 bytes and some slack.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbolizer/analysis/checkpoint.h"

struct live_block {
    uint64_t address, size;
    struct charge charge;
};

/* A zeroed one is empty. */
struct live_blocks {
    struct page_of_blocks *pages; /* open addressing */
    size_t count, pages_used, mask;
    unsigned bits;
    GHashTable *huge_sizes; /* by address, or NULL */
};

void live_blocks_deinit(struct live_blocks *blocks);
void live_blocks_checkpoint(struct live_blocks *blocks, struct checkpoint *checkpoint);

/*
 * Makes room for a block, and returns where its charge goes, until the next change. If a block was live at
 * the address, that is `*replaced`; else its address is 0.
 */
struct charge *live_blocks_place(struct live_blocks *blocks, uint64_t address, uint64_t size,
                                 struct live_block *replaced);
bool live_blocks_find(const struct live_blocks *blocks, uint64_t address, struct live_block *out);
bool live_blocks_take(struct live_blocks *blocks, uint64_t address, struct live_block *out);

/* Appends the addresses in [start, start + size) to `out`, an array of uint64_t. */
void live_blocks_list(const struct live_blocks *blocks, uint64_t start, uint64_t size, GArray *out);

/* Goes through them page by page, in an order that depends only on the calls above. */
typedef struct block_walk {
    const struct live_blocks *blocks;
    GPtrArray *pages;
    guint page, index;
} BlockWalk;

struct block_walk block_walk_begin(const struct live_blocks *blocks);
bool block_walk_next(struct block_walk *walk, struct live_block *out);
void block_walk_end(struct block_walk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockWalk, block_walk_end)
