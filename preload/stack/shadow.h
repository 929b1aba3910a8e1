/*
 * A copy of a thread's stack as it was last captured, and the comparison that turns the stack into the
 * entries for what has changed. Words below the stack pointer keep their old values, here and in the reader.
 */
#pragma once

#include "common/events.h"
#include "preload/arch/arch.h"
#include "preload/stack/code_map.h"

/* Takes entries. `make_room` returns where to go on, having set `end`, or NULL to give up. */
struct entry_sink {
    uint8_t *end;
    uint8_t *(*make_room)(struct entry_sink *sink, uint8_t *at);
};

enum { ENTRY_ROOM = (STACK_BLOCK_WORDS + 3) * ENTRY_BYTES_MAX };

struct shadow {
    const struct stack_comparer *comparer;
    /* For each block; the last is at the top of the stack. */
    struct stack_block *blocks;
    struct fingerprint *prints;
    uint8_t *recorded; /* for each word: whether the reader holds a value for it */
    struct changed_words *changed;
    size_t capacity, in_use;
};

/*
 * An interpreter can keep its position in its frame, as a small number in the upper half of a word. Its
 * runtime sets this test on its threads. It is given each such word that has changed, and those that pass are
 * recorded as line words.
 */
extern THREAD_LOCAL bool (*shadow_position_test)(const uint64_t *slot, uint64_t top);

/* Makes room for a stack of `bytes`. Returns false without memory. Growing forgets everything. */
bool shadow_reserve(struct shadow *shadow, size_t bytes);

void shadow_deinit(struct shadow *shadow);

INLINE bool shadow_fits(const struct shadow *shadow, size_t bytes) {
    return bytes <= shadow->capacity * STACK_BLOCK_BYTES;
}
INLINE void shadow_forget(struct shadow *shadow) { shadow->in_use = 0; }

/* Writes entries for [from, limit), where the stack ends at `top`. Returns their end, or NULL. */
uint8_t *shadow_diff(struct shadow *shadow, uint64_t from, uint64_t limit, uint64_t top, uint8_t *at,
                     struct entry_sink *sink);

/* Makes sure that a block's worth of entries fits. */
INLINE uint8_t *entry_room(struct entry_sink *sink, uint8_t *at) {
    return likely(sink->end - at >= ENTRY_ROOM) ? at : sink->make_room(sink, at);
}

INLINE uint8_t *put_control(uint8_t *at, unsigned control, uint64_t value) {
    return stack_entry_write(at, stack_entry(ENTRY_CONTROL, control, value));
}

/* A saved frame or stack pointer always points above the place where it is saved. */
INLINE bool is_link(uint64_t word, uint64_t address, uint64_t top) { return top - word < top - address; }

/* The entry for a word, without its gap; 0 if the unwinder has no use for it. */
INLINE uint64_t entry_for_word(uint64_t word, uint64_t address, uint64_t top) {
    if (is_link(word, address, top))
        return likely(word - address <= ENTRY_DISTANCE_MAX) ? stack_entry(ENTRY_LINK, 0, word - address)
                                                            : stack_entry(ENTRY_ADDRESS, 0, word);
    return code_map_holds(arch_plain_address(word)) ? stack_entry(ENTRY_ADDRESS, 0, arch_plain_address(word))
                                                    : 0;
}
