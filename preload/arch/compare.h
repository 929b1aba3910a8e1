/* What the comparers of all architectures share. */
#pragma once

#include "preload/arch/arch.h"
#include "preload/base.h"

/* Whether a block may differ from its shadow. It updates the fingerprint, if it keeps one. */
typedef bool block_test(const struct stack_block *stack, const struct stack_block *shadow,
                        struct fingerprint *print);
/* Copies a block's words from `first` on into the shadow. Lists those that differed, as `base` plus their
 * index. */
typedef uint16_t *block_update(const uint64_t *stack, uint64_t *shadow, size_t first, size_t base,
                               uint16_t *out);

/* All blocks are tested before any is updated, so that the tests overlap and no branch depends on them. */
INLINE size_t find_changes_with(block_test *differs, block_update *update, const struct stack_window *window,
                                struct changed_words *out) {
    const struct stack_block *stack = window->stack;
    struct stack_block *shadow = window->shadow;
    struct fingerprint *prints = window->prints;
    uint64_t changed = 0;
    for (size_t block = window->count - 1; block > 0; block--)
        changed = changed << 1 | differs(&stack[block], &shadow[block], &prints[block]);

    uint16_t *end = update(stack->words, shadow->words, window->first_word, 0, out->indices);
    for (; changed; changed &= changed - 1) {
        size_t block = (size_t)__builtin_ctzll(changed) + 1;
        end = update(stack[block].words, shadow[block].words, 0, block * STACK_BLOCK_WORDS, end);
    }
    return (size_t)(end - out->indices);
}

INLINE uint16_t *list_bits(uint64_t bits, size_t base, uint16_t *out) {
    for (; bits; bits &= bits - 1) *out++ = (uint16_t)(base + (size_t)__builtin_ctzll(bits));
    return out;
}

/* A block_update from a function that copies `step` words and returns a bit for each that differed. */
INLINE uint16_t *update_with(uint64_t (*copy)(const uint64_t *stack, uint64_t *shadow), size_t step,
                             const uint64_t *stack, uint64_t *shadow, size_t first, size_t base,
                             uint16_t *out) {
    size_t word = first;
    for (; word % step; word++) {
        uint64_t value = stack[word];
        *out = (uint16_t)(base + word);
        out += value != shadow[word];
        shadow[word] = value;
    }
    uint64_t changed = 0;
    for (; word % 64; word += step) changed |= copy(stack + word, shadow + word) << word % 64;
    out = list_bits(changed, base + first / 64 * 64, out);
    for (; word < STACK_BLOCK_WORDS; word += 64) {
        changed = 0;
#pragma GCC unroll 32
        for (size_t i = 0; i < 64; i += step) changed |= copy(stack + word + i, shadow + word + i) << i;
        out = list_bits(changed, base + word, out);
    }
    return out;
}

/* Plain C, which the tests hold the others against. */
static inline size_t find_portably(const struct stack_window *window, struct changed_words *out) {
    size_t count = 0;
    for (size_t word = window->first_word; word < window->count * STACK_BLOCK_WORDS; word++) {
        uint64_t value = window->stack[word / STACK_BLOCK_WORDS].words[word % STACK_BLOCK_WORDS];
        uint64_t *before = &window->shadow[word / STACK_BLOCK_WORDS].words[word % STACK_BLOCK_WORDS];
        out->indices[count] = (uint16_t)word;
        count += value != *before;
        *before = value;
    }
    return count;
}
