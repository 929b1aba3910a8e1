/* What the preload needs from a processor. Each architecture has a folder that supplies all of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STACK_BLOCK_BYTES = 1024,
    STACK_BLOCK_WORDS = STACK_BLOCK_BYTES / 8,
    WINDOW_BLOCKS = 64,
    WINDOW_WORDS = WINDOW_BLOCKS * STACK_BLOCK_WORDS,
};

struct stack_block {
    _Alignas(64) uint64_t words[STACK_BLOCK_WORDS];
};

/* A zeroed one is unknown. */
struct fingerprint {
    _Alignas(64) uint64_t bits[8];
};

/* Up to WINDOW_BLOCKS blocks of a stack, with their shadow. */
struct stack_window {
    const struct stack_block *stack;
    struct stack_block *shadow;
    struct fingerprint *prints; /* for comparers that keep them; the first block's is not used */
    size_t count;
    size_t first_word; /* the words of the first block below this one are left alone */
};

/* A comparer may write a little past the indices that it returns. */
struct changed_words {
    uint16_t indices[WINDOW_WORDS + 64];
};

/* One way of comparing a stack with its shadow. */
struct stack_comparer {
    const char *name;
    bool (*usable)(void);
    /* Brings the shadow up to date. Lists the words that differed, in rising order, and returns how many. */
    size_t (*find_changes)(const struct stack_window *window, struct changed_words *out);
};

/* The fastest comes first. The last is always usable, and is followed by an entry with no name. */
extern const struct stack_comparer arch_comparers[];

/* The return address that makecontext gives to a coroutine's function. */
uint64_t arch_coroutine_return_address(void);

/* A jump within a piece of code. All three are offsets in it, and the target can be anywhere. */
struct branch {
    size_t next; /* where the search goes on */
    size_t end, target;
    enum { BRANCH_ALWAYS, BRANCH_IF_UNSIGNED, BRANCH_IF_OTHER } kind;
};

/*
 * Finds the next jump that could reach far. Where instructions vary in size, part of another can look like
 * one, so check its target.
 */
bool arch_next_branch(const uint8_t *code, size_t size, struct branch *branch);

/* The start of a function is replaced by a jump to a detour, which must lie within reach of it. */
enum { DETOUR_BYTES = 128, DETOUR_PATCH_BYTES_MAX = 16 };
extern const uint64_t arch_detour_reach;

struct detour {
    const uint8_t *function;
    size_t size;
    bool may_throw;             /* nothing can unwind through a detour, so no call may move there */
    uint8_t *code;              /* DETOUR_BYTES, which will be executable */
    const void *hook, *context; /* the hook gets a context that is not NULL as its sixth argument */

    /* The outcome. */
    void *original; /* calling this does what the function did */
    uint8_t patch[DETOUR_PATCH_BYTES_MAX];
    size_t patch_size;
};

enum detour_result {
    DETOUR_MADE,
    DETOUR_NEEDLESS, /* the function is too short to do more than jump to another */
    DETOUR_NOT_UNDERSTOOD,
};

/* Writes the detour's code, and leaves the function as it is. */
enum detour_result arch_make_detour(struct detour *detour);

/* Calls the resolver of an indirect function as the loader would, and returns its choice. */
void *arch_resolve_indirect(void *resolver);

/* `arch_plain_address(word)`: a code address without what the processor adds to a saved one. */
#if defined(__x86_64__)
#include "preload/arch/x86_64/address.h"
#elif defined(__aarch64__)
#include "preload/arch/aarch64/address.h"
#endif
