#include <cpuid.h>
#include <immintrin.h>

#include "preload/arch/arch.h"

#define AVX2 __attribute__((target("avx2")))
#define VAES __attribute__((target("avx2,vaes")))

static bool always(void) { return true; }

static bool has_avx2(void) {
    unsigned a = 0, b = 0, c = 0, d = 0, saved_state = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return false;
    __asm__("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0));
    return (saved_state & 6) == 6 && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
}

static bool has_vaes(void) {
    unsigned a = 0, b = 0, c = 0, d = 0;
    return has_avx2() && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (c & bit_VAES);
}

/* Updates single words up to a multiple of `step`, and returns where it stopped. */
static inline size_t update_head(const uint64_t *stack, uint64_t *shadow, size_t word, size_t step,
                                 struct word_mask *changed) {
    for (; word % step; word++) {
        uint64_t value = stack[word];
        changed->half[word / 64] |= (uint64_t)(value != shadow[word]) << word % 64;
        shadow[word] = value;
    }
    return word;
}

static size_t skip_equal_sse2(const struct stack_block *stack, const struct stack_block *shadow,
                              struct fingerprint *prints, size_t count) {
    (void)prints;
    for (size_t block = 0; block < count; block++) {
        const __m128i *now = (const __m128i *)&stack[block], *before = (const __m128i *)&shadow[block];
        __m128i difference = _mm_setzero_si128();
#pragma GCC unroll 8
        for (size_t i = 0; i < STACK_BLOCK_BYTES / 16; i++) difference |= now[i] ^ before[i];
        if (_mm_movemask_epi8(_mm_cmpeq_epi8(difference, _mm_setzero_si128())) != 0xffff) return block;
    }
    return count;
}

static struct word_mask update_sse2(const struct stack_block *stack, struct stack_block *shadow,
                                    size_t first) {
    struct word_mask changed = {{0}};
    for (size_t word = update_head(stack->words, shadow->words, first, 2, &changed); word < STACK_BLOCK_WORDS;
         word += 2) {
        __m128i now = *(const __m128i *)&stack->words[word], *before = (__m128i *)&shadow->words[word];
        __m128i equal = _mm_cmpeq_epi32(now, *before);
        equal &= _mm_shuffle_epi32(equal, _MM_SHUFFLE(2, 3, 0, 1));
        changed.half[word / 64] |= (uint64_t)(_mm_movemask_pd((__m128d)equal) ^ 3) << word % 64;
        *before = now;
    }
    return changed;
}

AVX2 static size_t skip_equal_avx2(const struct stack_block *stack, const struct stack_block *shadow,
                                   struct fingerprint *prints, size_t count) {
    (void)prints;
    for (size_t block = 0; block < count; block++) {
        const __m256i *now = (const __m256i *)&stack[block], *before = (const __m256i *)&shadow[block];
        __m256i difference = _mm256_setzero_si256();
#pragma GCC unroll 32
        for (size_t i = 0; i < STACK_BLOCK_BYTES / 32; i++) difference |= now[i] ^ before[i];
        if (!_mm256_testz_si256(difference, difference)) return block;
    }
    return count;
}

/* Returns a bit for each of four words that was equal. */
AVX2 static inline uint64_t update_four(const uint64_t *stack, uint64_t *shadow) {
    __m256i now = *(const __m256i *)stack, equal = _mm256_cmpeq_epi64(now, *(__m256i *)shadow);
    *(__m256i *)shadow = now;
    return (uint64_t)_mm256_movemask_pd((__m256d)equal);
}

AVX2 static inline uint64_t update_half(const uint64_t *stack, uint64_t *shadow) {
    uint64_t equal = 0;
#pragma GCC unroll 16
    for (size_t word = 0; word < 64; word += 4) equal |= update_four(stack + word, shadow + word) << word;
    return ~equal;
}

AVX2 static struct word_mask update_avx2(const struct stack_block *stack, struct stack_block *shadow,
                                         size_t first) {
    struct word_mask changed = {{0}};
    size_t word = update_head(stack->words, shadow->words, first, 4, &changed);
    uint64_t partial = 0;
    for (; word % 64; word += 4)
        partial |= (update_four(stack->words + word, shadow->words + word) ^ 15) << word % 64;
    changed.half[first / 64] |= partial;
    for (; word < STACK_BLOCK_WORDS; word += 64)
        changed.half[word / 64] = update_half(stack->words + word, shadow->words + word);
    return changed;
}

/*
 * Reads only the stack, so that twice as deep a stack fits in the first-level cache. Four independent chains
 * keep the AES units busy. Two rounds spread a change over all the bytes of a chain before another is
 * added to it. AES rounds are bijective, so a change to a single word always changes the fingerprint.
 */
VAES static inline __m256i fingerprint_of(const struct stack_block *block) {
    const __m256i *data = (const __m256i *)block;
    const __m256i key =
        _mm256_set_epi64x(0x243f6a8885a308d3, 0x13198a2e03707344, 0x452821e638d01377, 0x3f84d5b5b5470917);
    __m256i a = data[0], b = data[1], c = data[2], d = data[3];
#pragma GCC unroll 7
    for (size_t i = 4; i < STACK_BLOCK_BYTES / 32; i += 4) {
        a = _mm256_aesenc_epi128(a, data[i]);
        b = _mm256_aesenc_epi128(b, data[i + 1]);
        c = _mm256_aesenc_epi128(c, data[i + 2]);
        d = _mm256_aesenc_epi128(d, data[i + 3]);
    }
    a = _mm256_aesenc_epi128(_mm256_aesenc_epi128(a, key), b);
    c = _mm256_aesenc_epi128(_mm256_aesenc_epi128(c, key), d);
    return _mm256_aesenc_epi128(_mm256_aesenc_epi128(a, key), c);
}

VAES static size_t skip_equal_vaes(const struct stack_block *stack, const struct stack_block *shadow,
                                   struct fingerprint *prints, size_t count) {
    (void)shadow;
    for (size_t block = 0; block < count; block++) {
        __m256i print = fingerprint_of(&stack[block]), difference = print ^ *(__m256i *)&prints[block];
        if (_mm256_testz_si256(difference, difference)) continue;
        *(__m256i *)&prints[block] = print;
        return block;
    }
    return count;
}

const struct stack_comparer arch_comparers[] = {
    {"VAES fingerprints", has_vaes, skip_equal_vaes, update_avx2},
    {"AVX2", has_avx2, skip_equal_avx2, update_avx2},
    {"SSE2", always, skip_equal_sse2, update_sse2},
    {0},
};
