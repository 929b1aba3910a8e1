/* One thread's cache in front of the code table, for the process and the time of the stack that it walks. */
#pragma once

#include "common/hash.h"
#include "symbolizer/unwind/code.h"

enum { CODE_CACHE_BITS = 14 };

struct cached_code {
    uint64_t address, from, until;
    const struct profile_process *process;
    const struct location *location;
};

/* Zero it, and set the first three fields. */
struct code_cache {
    struct code_table *table;
    const struct profile_process *process;
    uint64_t ticks;
    struct cached_code entries[1 << CODE_CACHE_BITS];
};

/* The entry lasts until the next call. */
static inline const struct cached_code *code_at(struct code_cache *cache, uint64_t address) {
    struct cached_code *entry = &cache->entries[hash_index(address, CODE_CACHE_BITS)];
    if (G_UNLIKELY(entry->address != address || entry->process != cache->process ||
                   cache->ticks < entry->from || cache->ticks >= entry->until)) {
        entry->address = address;
        entry->process = cache->process;
        entry->location =
            code_table_find(cache->table, cache->process, address, cache->ticks, &entry->from, &entry->until);
    }
    return entry;
}
