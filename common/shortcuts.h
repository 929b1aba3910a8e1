/*
 * Stacks that a process can recognise without capturing them. Unwinding depends on few words of a stack: the
 * return addresses, and the links of frames that are found by a frame pointer. For a stack that it sees
 * often, the collector lists those words here. If they are all as listed, the stack is that one, and the
 * process records only its number.
 *
 * Equal words lead the unwinder to the same next word, so the lists form a tree. A node has a key, a stack's
 * number, and checks. Where a check fails, the node, the check and the word that was found are the key of the
 * node to go on with.
 *
 * The table lies in a ring file. Only the collector writes it, and a reader trusts none of its offsets.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "common/hash.h"

enum {
    SHORTCUT_INDEX_BITS = 13,
    SHORTCUT_WORDS = 60 << 10,
    SHORTCUT_KEY_WORDS = 3,
    SHORTCUT_PROBES_MAX = 4,
    SHORTCUT_CHECKS_MAX = 255,
    SHORTCUT_FRAME_POINTER = (1 << 15) - 1, /* stands for the register, as the place of a check */
};

struct shortcuts {
    _Alignas(64) _Atomic uint32_t version; /* 0 while it is empty, and odd while it is being emptied */
    _Alignas(64) uint32_t used;
    _Alignas(64) _Atomic uint32_t index[1 << SHORTCUT_INDEX_BITS]; /* of a node in `words`, or 0 */
    _Atomic uint64_t words[SHORTCUT_WORDS + SHORTCUT_KEY_WORDS + 1 +
                           SHORTCUT_CHECKS_MAX]; /* key, stack << 8 | count, checks */
};

struct shortcut_key {
    uint64_t words[SHORTCUT_KEY_WORDS];
};

/* `unplaced_at` is the time of the process's last METADATA_UNPLACE, or 0. `depth` is from the stack pointer
 * to the top. */
static inline struct shortcut_key shortcut_root(uint32_t process, uint64_t unplaced_at, uint64_t pc,
                                                uint64_t depth) {
    return (struct shortcut_key){{pc, depth << 32 | process, unplaced_at}};
}

static inline struct shortcut_key shortcut_branch(uint32_t node, uint64_t check, uint64_t found) {
    return (struct shortcut_key){{found, check << 32 | node, UINT64_MAX}};
}

/* `place` counts words from the stack pointer. A link's value is its distance from there. */
static inline uint64_t shortcut_check(uint64_t place, bool is_link, uint64_t value) {
    return value << 16 | place << 1 | is_link;
}
static inline uint64_t shortcut_check_place(uint64_t check) { return (uint16_t)check >> 1; }
static inline bool shortcut_check_is_link(uint64_t check) { return check & 1; }
static inline uint64_t shortcut_check_value(uint64_t check) { return check >> 16; }

static inline uint64_t shortcut_word(const struct shortcuts *table, size_t at) {
    return atomic_load_explicit(&table->words[at], memory_order_relaxed);
}

static inline size_t shortcut_slot(struct shortcut_key key, size_t probe) {
    return (hash_index(
                key.words[0] * 0xff51afd7ed558ccd + key.words[1] + (key.words[1] >> 32) * 0xc4ceb9fe1a85ec53,
                SHORTCUT_INDEX_BITS) +
            probe) %
           (1 << SHORTCUT_INDEX_BITS);
}

/* Returns the node, or 0. */
static inline uint32_t shortcut_find(const struct shortcuts *table, struct shortcut_key key) {
    for (size_t probe = 0; probe < SHORTCUT_PROBES_MAX; probe++) {
        uint32_t node = atomic_load_explicit(&table->index[shortcut_slot(key, probe)], memory_order_acquire);
        if (node - 1 >= SHORTCUT_WORDS) return 0;
        if (!((shortcut_word(table, node) ^ key.words[0]) | (shortcut_word(table, node + 1) ^ key.words[1]) |
              (shortcut_word(table, node + 2) ^ key.words[2])))
            return node;
    }
    return 0;
}
