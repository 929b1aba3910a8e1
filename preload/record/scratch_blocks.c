#include "preload/record/scratch_blocks.h"

#include "preload/record/recorder.h"

/* A word has four bits for each 16 bytes of addresses: the size of the block that starts there, in those
 * steps. */
enum { STEP = 16, SIZE_BITS = 4, SIZE_MASK = (1 << SIZE_BITS) - 1, WORD_COVERS = STEP * 64 / SIZE_BITS };

static THREAD_LOCAL struct word_map *noted;

static unsigned shift_of(const void *block) { return (uint64_t)block % WORD_COVERS / STEP * SIZE_BITS; }

void scratch_blocks_begin(struct word_map *notes) { noted = notes; }

bool scratch_blocks_add(const void *block, size_t size) {
    uint64_t *word = noted && size && size <= SIZE_MASK * STEP && (uint64_t)block % STEP == 0
                         ? word_map_place(noted, (uint64_t)block / WORD_COVERS)
                         : NULL;
    if (word)
        *word = (*word & ~((uint64_t)SIZE_MASK << shift_of(block))) | (size + STEP - 1) / STEP
                                                                          << shift_of(block);
    return word;
}

bool scratch_blocks_take(const void *block) {
    uint64_t key = (uint64_t)block / WORD_COVERS, mask = (uint64_t)SIZE_MASK << shift_of(block);
    uint64_t *word = noted && word_map_get(noted, key) & mask ? word_map_place(noted, key) : NULL;
    if (word) *word &= ~mask;
    return word;
}

void scratch_blocks_end(void) {
    struct word_map *notes = noted;
    noted = NULL;
    for (const struct word_pair *pair = NULL; (pair = word_map_next(notes, pair));)
        for (uint64_t sizes = pair->value, address = pair->key * WORD_COVERS; sizes;
             sizes >>= SIZE_BITS, address += STEP)
            if (sizes & SIZE_MASK)
                record_event(
                    (struct event){
                        .type = RECORD_UNCOUNTED, .address = address, .size = (sizes & SIZE_MASK) * STEP},
                    NULL);
    word_map_deinit(notes);
}
