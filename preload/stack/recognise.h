/* Looks the running stack up among those that the collector has listed. Safe across threads and signals. */
#pragma once

#include "common/registers.h"
#include "common/shortcuts.h"
#include "preload/arch/arch.h"
#include "preload/base.h"

/* Returns the stack's number, or 0. It reads only the `depth` bytes above the caller's stack pointer. */
INLINE uint32_t stack_recognise(const struct shortcuts *table, struct shortcut_key key,
                                const struct registers *caller, uint64_t depth) {
    uint32_t version = atomic_load_explicit(&table->version, memory_order_acquire);
    uint64_t sp = caller->slot[REGISTER_SP];
    for (size_t turns = 0; version && turns < SHORTCUT_CHECKS_MAX; turns++) {
        uint32_t node = shortcut_find(table, key);
        if (!node) return 0;
        uint64_t head = shortcut_word(table, node + SHORTCUT_KEY_WORDS), count = (uint8_t)head, i = 0;
        for (; i < count; i++) {
            uint64_t check = shortcut_word(table, node + SHORTCUT_KEY_WORDS + 1 + i),
                     place = shortcut_check_place(check), word;
            if (unlikely(place == SHORTCUT_FRAME_POINTER))
                word = caller->slot[REGISTER_FP];
            else if (likely(place < depth / 8))
                word = ((const uint64_t *)sp)[place];
            else
                return 0;
            word = shortcut_check_is_link(check) ? word - sp : arch_plain_address(word);
            if (likely(word == shortcut_check_value(check))) continue;
            key = shortcut_branch(node, i, word);
            break;
        }
        if (i < count) continue;
        atomic_thread_fence(memory_order_acquire);
        return version % 2 || atomic_load_explicit(&table->version, memory_order_relaxed) != version
                   ? 0
                   : (uint32_t)(head >> 8);
    }
    return 0;
}
