#include "symbolizer/analysis/live_blocks.h"

#include <glib.h>

enum { FIRST_BITS = 8 };

void live_blocks_deinit(struct live_blocks *blocks) {
    g_free(blocks->slots);
    *blocks = (struct live_blocks){0};
}

void live_blocks_grow(struct live_blocks *blocks) {
    struct live_blocks old = *blocks;
    blocks->bits = old.slots ? old.bits + 1 : FIRST_BITS;
    blocks->mask = ((size_t)1 << blocks->bits) - 1;
    blocks->slots = g_new0(struct live_block, blocks->mask + 1);
    for (size_t i = 0; old.slots && i <= old.mask; i++)
        if (old.slots[i].address) *live_blocks_slot(blocks, old.slots[i].address) = old.slots[i];
    g_free(old.slots);
}
