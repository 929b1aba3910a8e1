#include "symbolizer/analysis/live_blocks.h"

#include "base/order.h"
#include "common/hash.h"

/* One byte of an address is its place on the page. The lowest bits are nearly always 0, and count as part of
 * the page. */
enum { PLACE_SHIFT = 4, PLACES = 256, PAGE_BITS = 12, FIRST_BITS = 6 };

#define PLACE_MASK ((uint64_t)(PLACES - 1) << PLACE_SHIFT)
#define HUGE_SIZE UINT32_MAX

struct entry {
    uint32_t size;
    struct charge charge;
};

/* An empty page stays until the table is rebuilt, since the next block often comes to it. */
struct __attribute__((packed, aligned(4))) page_of_blocks {
    uint64_t key;          /* the address, with all bits of the place set; 0 in an unused slot */
    struct entry *entries; /* and after `capacity` of them, their places */
    uint16_t count, capacity;
};

static inline uint8_t *places_of(const struct page_of_blocks *page) {
    return (uint8_t *)(page->entries + page->capacity);
}

static inline uint8_t place_of(uint64_t address) { return (uint8_t)(address >> PLACE_SHIFT); }

static inline struct page_of_blocks *slot_for(const struct live_blocks *blocks, uint64_t address) {
    uint64_t key = address | PLACE_MASK;
    size_t index = hash_index(key, blocks->bits);
    while (blocks->pages[index].key != key && blocks->pages[index].key) index = (index + 1) & blocks->mask;
    return &blocks->pages[index];
}

/* The newest block is the likeliest to be freed. */
static inline struct entry *find_entry(const struct page_of_blocks *page, uint64_t address) {
    if (!page->count) return NULL;
    const uint8_t *places = places_of(page), *last = places + page->count - 1;
    const uint8_t *found = *last == place_of(address) ? last : memchr(places, place_of(address), page->count);
    return found ? &page->entries[found - places] : NULL;
}

static inline struct live_block block_at(const struct live_blocks *blocks, const struct page_of_blocks *page,
                                         size_t index) {
    struct live_block block = {(page->key & ~PLACE_MASK) | (uint64_t)places_of(page)[index] << PLACE_SHIFT,
                               page->entries[index].size, page->entries[index].charge};
    if (G_UNLIKELY(block.size == HUGE_SIZE))
        block.size = GPOINTER_TO_SIZE(g_hash_table_lookup(blocks->huge_sizes, (void *)block.address));
    return block;
}

void live_blocks_deinit(struct live_blocks *blocks) {
    for (size_t i = 0; blocks->pages && i <= blocks->mask; i++) g_free(blocks->pages[i].entries);
    g_free(blocks->pages);
    g_clear_pointer(&blocks->huge_sizes, g_hash_table_unref);
    *blocks = (struct live_blocks){0};
}

static G_GNUC_NO_INLINE void rebuild(struct live_blocks *blocks) {
    struct live_blocks old = *blocks;
    blocks->pages_used = 0;
    for (size_t i = 0; old.pages && i <= old.mask; i++) blocks->pages_used += old.pages[i].count > 0;
    blocks->bits = MAX(FIRST_BITS, g_bit_storage(blocks->pages_used * 2));
    blocks->mask = ((size_t)1 << blocks->bits) - 1;
    blocks->pages = g_new0(struct page_of_blocks, blocks->mask + 1);
    for (size_t i = 0; old.pages && i <= old.mask; i++) {
        if (old.pages[i].count)
            *slot_for(blocks, old.pages[i].key) = old.pages[i];
        else
            g_free(old.pages[i].entries);
    }
    g_free(old.pages);
}

static G_GNUC_NO_INLINE void widen(struct page_of_blocks *page) {
    uint16_t capacity = page->capacity < 8
                            ? MAX(1, 2 * page->capacity)
                            : page->capacity + MIN(page->capacity / 2, 32 - page->capacity % 32);
    page->entries = g_realloc(page->entries, capacity * (sizeof(struct entry) + 1));
    memmove(page->entries + capacity, places_of(page), page->count);
    page->capacity = capacity;
}

struct charge *live_blocks_place(struct live_blocks *blocks, uint64_t address, uint64_t size,
                                 struct live_block *replaced) {
    if (G_UNLIKELY(blocks->pages_used * 4 >= blocks->mask * 3)) rebuild(blocks);
    struct page_of_blocks *page = slot_for(blocks, address);
    blocks->pages_used += !page->key;
    page->key = address | PLACE_MASK;
    struct entry *entry = find_entry(page, address);
    if (G_UNLIKELY(entry)) {
        *replaced = block_at(blocks, page, (size_t)(entry - page->entries));
    } else {
        if (G_UNLIKELY(page->count == page->capacity)) widen(page);
        places_of(page)[page->count] = place_of(address);
        entry = &page->entries[page->count++];
        blocks->count++;
        replaced->address = 0;
    }
    entry->size = (uint32_t)MIN(size, HUGE_SIZE);
    if (G_UNLIKELY(size >= HUGE_SIZE)) {
        if (!blocks->huge_sizes) blocks->huge_sizes = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(blocks->huge_sizes, (void *)address, GSIZE_TO_POINTER(size));
    }
    return &entry->charge;
}

bool live_blocks_find(const struct live_blocks *blocks, uint64_t address, struct live_block *out) {
    struct page_of_blocks *page = blocks->count ? slot_for(blocks, address) : NULL;
    struct entry *entry = page ? find_entry(page, address) : NULL;
    if (entry) *out = block_at(blocks, page, (size_t)(entry - page->entries));
    return entry;
}

bool live_blocks_take(struct live_blocks *blocks, uint64_t address, struct live_block *out) {
    struct page_of_blocks *page = blocks->count ? slot_for(blocks, address) : NULL;
    struct entry *entry = page ? find_entry(page, address) : NULL;
    if (!entry) return false;
    size_t index = (size_t)(entry - page->entries), last = --page->count;
    *out = block_at(blocks, page, index);
    if (G_UNLIKELY(entry->size == HUGE_SIZE)) g_hash_table_remove(blocks->huge_sizes, (void *)address);
    *entry = page->entries[last];
    places_of(page)[index] = places_of(page)[last];
    blocks->count--;
    return true;
}

static void list_page(const struct live_blocks *blocks, const struct page_of_blocks *page, uint64_t start,
                      uint64_t size, GArray *out) {
    for (size_t i = 0; i < page->count; i++) {
        uint64_t address = block_at(blocks, page, i).address;
        if (address - start < size) g_array_append_val(out, address);
    }
}

void live_blocks_list(const struct live_blocks *blocks, uint64_t start, uint64_t size, GArray *out) {
    if (!blocks->count || !size) return;
    size = MIN(size, start ? -start : size);
    if (size >> PAGE_BITS >= blocks->mask >> PLACE_SHIFT) {
        for (size_t i = 0; i <= blocks->mask; i++) list_page(blocks, &blocks->pages[i], start, size, out);
        return;
    }
    for (uint64_t page = start >> PAGE_BITS; page <= (start + size - 1) >> PAGE_BITS; page++)
        for (uint64_t low = 0; low < 1 << PLACE_SHIFT; low++)
            list_page(blocks, slot_for(blocks, page << PAGE_BITS | low), start, size, out);
}

static int by_key(const void *left, const void *right) {
    return ORDER((*(struct page_of_blocks *const *)left)->key, (*(struct page_of_blocks *const *)right)->key);
}

struct block_walk block_walk_begin(const struct live_blocks *blocks) {
    struct block_walk walk = {.blocks = blocks, .pages = g_ptr_array_new()};
    for (size_t i = 0; blocks->count && i <= blocks->mask; i++)
        if (blocks->pages[i].count) g_ptr_array_add(walk.pages, &blocks->pages[i]);
    g_ptr_array_sort(walk.pages, by_key);
    return walk;
}

bool block_walk_next(struct block_walk *walk, struct live_block *out) {
    if (walk->page == walk->pages->len) return false;
    const struct page_of_blocks *page = walk->pages->pdata[walk->page];
    *out = block_at(walk->blocks, page, walk->index);
    if (++walk->index < page->count) return true;
    walk->page++;
    walk->index = 0;
    return true;
}

void block_walk_end(struct block_walk *walk) { g_clear_pointer(&walk->pages, g_ptr_array_unref); }

void live_blocks_checkpoint(struct live_blocks *blocks, struct checkpoint *checkpoint) {
    g_auto(BlockWalk) walk = block_walk_begin(blocks);
    for (uint64_t count = checkpoint_count(checkpoint, blocks->count); count--;) {
        struct live_block block = {0};
        if (!checkpoint->restoring) block_walk_next(&walk, &block);
        CHECKPOINT_FIELD(checkpoint, block.address);
        CHECKPOINT_FIELD(checkpoint, block.size);
        checkpoint_charge(checkpoint, &block.charge);
        if (checkpoint->restoring)
            *live_blocks_place(blocks, block.address, block.size, &(struct live_block){0}) = block.charge;
    }
}
