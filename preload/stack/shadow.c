#include "preload/stack/shadow.h"

enum {
    FIRST_CAPACITY = 64,
    BYTES_FOR_A_BLOCK = sizeof(struct stack_block) + sizeof(struct fingerprint) + sizeof(struct word_mask),
};

bool shadow_reserve(struct shadow *shadow, size_t bytes) {
    size_t capacity = FIRST_CAPACITY;
    while (capacity * STACK_BLOCK_BYTES < bytes) capacity *= 2;
    struct stack_block *blocks = sys_map_private(capacity * BYTES_FOR_A_BLOCK);
    if (!blocks) return false;
    if (shadow->blocks) sys_munmap(shadow->blocks, shadow->capacity * BYTES_FOR_A_BLOCK);
    shadow->blocks = blocks;
    shadow->prints = (struct fingerprint *)(blocks + capacity);
    shadow->recorded = (struct word_mask *)(shadow->prints + capacity);
    shadow->capacity = capacity;
    shadow->in_use = 0;
    return true;
}

static COLD void take_into_use(struct shadow *shadow, size_t blocks) {
    size_t first = shadow->capacity - blocks, count = blocks - shadow->in_use;
    memset(&shadow->blocks[first], 0, count * sizeof *shadow->blocks);
    memset(&shadow->prints[first], 0, count * sizeof *shadow->prints);
    memset(&shadow->recorded[first], 0, count * sizeof *shadow->recorded);
    shadow->in_use = blocks;
}

/* Which words are kept is hard to predict, so this loop has no branch on it. */
INLINE uint8_t *put_changes(uint8_t *at, uint64_t changed, const uint64_t *words, uint64_t *recorded,
                            uint64_t address, uint64_t top, uint64_t *position) {
    uint64_t was_recorded = *recorded, now_recorded = was_recorded & ~changed, next = *position;
    for (; changed; changed &= changed - 1) {
        uint64_t index = (uint64_t)__builtin_ctzll(changed), bit = changed & -changed;
        uint64_t word_address = address + index * 8;
        uint64_t entry = entry_for_word(words[index], word_address, top);
        uint64_t kept = entry ? bit : 0;
        now_recorded |= kept;
        uint64_t wanted = -(uint64_t)((kept | (was_recorded & bit)) != 0);
        put_entry(at, entry | stack_entry(0, (word_address - next) / 8, 0));
        at += wanted & ENTRY_BYTES;
        next += wanted & (word_address + 8 - next);
    }
    *recorded = now_recorded;
    *position = next;
    return at;
}

uint8_t *shadow_diff(struct shadow *shadow, uint64_t from, uint64_t limit, uint64_t top, uint8_t *at,
                     struct entry_sink *sink) {
    const struct stack_block *stack = (const struct stack_block *)(from & -(uint64_t)STACK_BLOCK_BYTES);
    size_t to_top = (top - (uint64_t)stack) / STACK_BLOCK_BYTES;
    size_t count = (limit - (uint64_t)stack + STACK_BLOCK_BYTES - 1) / STACK_BLOCK_BYTES;
    if (unlikely(to_top > shadow->in_use)) take_into_use(shadow, to_top);
    struct stack_block *blocks = shadow->blocks + (shadow->capacity - to_top);
    struct fingerprint *prints = shadow->prints + (shadow->capacity - to_top);
    struct word_mask *recorded = shadow->recorded + (shadow->capacity - to_top);
    const struct stack_comparer *comparer = shadow->comparer;

    /* The lowest block is only partly the program's, so it gets no fingerprint. */
    prints[0] = (struct fingerprint){{0}};
    size_t first_word = from % STACK_BLOCK_BYTES / 8;
    uint64_t position = from;
    for (size_t block = 0; block < count; first_word = 0) {
        if (unlikely(!(at = entry_room(sink, at)))) return NULL;
        uint64_t address = (uint64_t)&stack[block];
        if (unlikely(address + STACK_BLOCK_BYTES - position > ENTRY_GAP_MAX * 8L)) {
            at = put_control(at, CONTROL_SKIP, (address - position) / 8);
            position = address;
        }
        struct word_mask changed = comparer->update(&stack[block], &blocks[block], first_word);
        for (size_t half = 0; half < 2; half++)
            at = put_changes(at, changed.half[half], blocks[block].words + half * 64,
                             &recorded[block].half[half], address + half * 64 * 8, top, &position);
        block++;
        block += comparer->skip_equal(stack + block, blocks + block, prints + block, count - block);
    }
    return at;
}
