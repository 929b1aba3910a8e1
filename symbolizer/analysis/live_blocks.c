#include "symbolizer/analysis/live_blocks.h"

enum { FIRST_BITS = 8, BITS_MAX = 33 };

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

static void list_if_inside(uint64_t address, uint64_t start, uint64_t size, GArray *out) {
    if (address && address - start < size) g_array_append_val(out, address);
}

void live_blocks_list(const struct live_blocks *blocks, uint64_t start, uint64_t size, GArray *out) {
    if (!blocks->count || !size) return;
    size = MIN(size, start ? -start : size);
    if (size >> STRETCH_BITS >= blocks->mask / STRETCH_SLOTS) {
        for (size_t i = 0; i <= blocks->mask; i++) list_if_inside(blocks->slots[i].address, start, size, out);
        return;
    }
    for (uint64_t stretch = start >> STRETCH_BITS; stretch <= (start + size - 1) >> STRETCH_BITS; stretch++) {
        size_t home = live_blocks_home(blocks, stretch << STRETCH_BITS);
        for (size_t i = 0; i < STRETCH_SLOTS || blocks->slots[(home + i - 1) & blocks->mask].address; i++) {
            uint64_t address = blocks->slots[(home + i) & blocks->mask].address;
            if (address >> STRETCH_BITS == stretch) list_if_inside(address, start, size, out);
        }
    }
}

/* Each block goes back into the slot that it had, so that they are later freed in the same order. */
void live_blocks_checkpoint(struct live_blocks *blocks, struct checkpoint *checkpoint) {
    uint64_t bits = checkpoint_number(checkpoint, blocks->bits),
             count = checkpoint_count(checkpoint, blocks->count);
    if (!bits || !checkpoint_require(checkpoint, bits <= BITS_MAX && count <= UINT64_C(1) << (bits - 1)))
        return;
    if (checkpoint->restoring) {
        g_free(blocks->slots);
        size_t slots = (size_t)1 << bits;
        *blocks = (struct live_blocks){g_new0(struct live_block, slots), count, slots - 1, (unsigned)bits};
    }
    for (size_t index = 0; count--; index++) {
        size_t gap = 0;
        while (!checkpoint->restoring && !blocks->slots[index + gap].address) gap++;
        index += CHECKPOINT_FIELD(checkpoint, gap);
        if (!checkpoint_require(checkpoint, index <= blocks->mask)) return;
        CHECKPOINT_FIELD(checkpoint, blocks->slots[index].address);
        CHECKPOINT_FIELD(checkpoint, blocks->slots[index].size);
        checkpoint_charge(checkpoint, &blocks->slots[index].charge);
    }
}
