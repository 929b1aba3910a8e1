#include "preload/arch/compare.h"

#include <arm_neon.h>

static bool always(void) { return true; }

INLINE bool differs_neon(const struct stack_block *stack, const struct stack_block *shadow,
                         struct fingerprint *print) {
    (void)print;
    /* Four chains, since each step of one takes two cycles. */
    uint64x2_t difference[4] = {0};
#pragma GCC unroll 64
    for (size_t i = 0; i < STACK_BLOCK_WORDS / 2; i++)
        difference[i % 4] |= vld1q_u64(&stack->words[2 * i]) ^ vld1q_u64(&shadow->words[2 * i]);
    return vmaxvq_u32((uint32x4_t)(difference[0] | difference[1] | difference[2] | difference[3]));
}

/* Two lanes of all ones, or of zeros for a word that differed. */
INLINE uint32x2_t copy_two(const uint64_t *stack, uint64_t *shadow) {
    uint64x2_t now = vld1q_u64(stack), equal = vceqq_u64(now, vld1q_u64(shadow));
    vst1q_u64(shadow, now);
    return vmovn_u64(equal);
}

INLINE uint16x4_t copy_four(const uint64_t *stack, uint64_t *shadow) {
    return vmovn_u32(vcombine_u32(copy_two(stack, shadow), copy_two(stack + 2, shadow + 2)));
}

/* NEON cannot gather one bit from each lane, so the lanes get their weights and are added. */
INLINE uint64_t copy_eight(const uint64_t *stack, uint64_t *shadow) {
    const uint16x8_t weights = {1, 2, 4, 8, 16, 32, 64, 128};
    return vaddvq_u16(weights & ~vcombine_u16(copy_four(stack, shadow), copy_four(stack + 4, shadow + 4)));
}

INLINE uint16_t *update_neon(const uint64_t *stack, uint64_t *shadow, size_t first, size_t base,
                             uint16_t *out) {
    return update_with(copy_eight, 8, stack, shadow, first, base, out);
}

static size_t find_neon(const struct stack_window *window, struct changed_words *out) {
    return find_changes_with(differs_neon, update_neon, window, out);
}

const struct stack_comparer arch_comparers[] = {
    {"NEON", always, find_neon},
    {"portable", always, find_portably},
    {0},
};
