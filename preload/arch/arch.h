/* What the preload needs from a processor. Each architecture has a folder that supplies all of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STACK_BLOCK_BYTES = 1024, STACK_BLOCK_WORDS = STACK_BLOCK_BYTES / 8 };

struct stack_block {
    _Alignas(32) uint64_t words[STACK_BLOCK_WORDS];
};

struct fingerprint {
    _Alignas(32) uint64_t bits[4];
};

/* A bit for each word of a block. */
struct word_mask {
    uint64_t half[2];
};

/* One way of comparing a stack with its shadow. */
struct stack_comparer {
    const char *name;
    bool (*usable)(void);
    /*
     * Returns the index of the first of `count` blocks that may differ from its shadow, or `count`. It can
     * keep a fingerprint for each block, and takes a zeroed one as unknown.
     */
    size_t (*skip_equal)(const struct stack_block *stack, const struct stack_block *shadow,
                         struct fingerprint *prints, size_t count);
    /* Copies a block's words from `first` on into the shadow, and returns those that differed. */
    struct word_mask (*update)(const struct stack_block *stack, struct stack_block *shadow, size_t first);
};

/* The fastest comes first. The last is always usable, and is followed by an entry with no name. */
extern const struct stack_comparer arch_comparers[];

int arch_call_on_stack(int (*function)(void *), void *argument, void *stack_top);

/* The return address that makecontext gives to a coroutine's function. */
uint64_t arch_coroutine_return_address(void);

/*
 * Position-independent code for `f(a, b, c, target, uint64_t **slot, word)`. It keeps `word` at its stack
 * pointer, stores that address in `*slot`, and returns `target(a, b, c)`.
 */
extern const uint8_t arch_trampoline[];
extern const size_t arch_trampoline_size;

/* A code address as it is in the address space, without what the processor adds to a saved one. */
static inline uint64_t arch_plain_address(uint64_t word) { return word; }
