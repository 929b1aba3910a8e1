#include "preload/record/stale_words.h"

#include "preload/process/symbols.h"

/* A larger block is mostly fresh from the kernel, and reading it would map all its pages. */
enum { CLEARED_BYTES_MAX = 128 << 10, LOWEST_POINTER = 1 << 16, POINTER_BITS = 48 };

static size_t (*usable_size)(void *block);

/* Where a library wraps the allocator, or lacks this function, the blocks may not be what libc's expects. */
void stale_words_prepare(void) {
    const struct link_map *allocator = symbol_from(objects_behind_own(), "realloc").object;
    usable_size = allocator ? symbol_address(symbol_in(allocator, "malloc_usable_size")) : NULL;
}

void stale_words_clear(void *start, size_t size) {
    if (size > CLEARED_BYTES_MAX) return;
    for (uint64_t *word = (uint64_t *)(((uint64_t)start + 7) & -8);
         (char *)(word + 1) <= (char *)start + size; word++)
        if (*word >= LOWEST_POINTER && !(*word >> POINTER_BITS)) *word = 0;
}

size_t stale_words_kept_by_resize(void *block) {
    return !block ? 0 : usable_size ? usable_size(block) : SIZE_MAX;
}
