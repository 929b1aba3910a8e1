#include "preload/arch/compare.h"

#include <cpuid.h>
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define VAES __attribute__((target("avx2,vaes")))
/* Processors that have all of these do not lower their clock for integer work on 512 bits. */
#define AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vbmi2,vaes,popcnt")))

enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };

static bool has_features(unsigned saved_registers, unsigned in_ebx, unsigned in_ecx) {
    unsigned a = 0, b = 0, c = 0, d = 0, saved = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return false;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    return (saved & saved_registers) == saved_registers && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
           (b & in_ebx) == in_ebx && (c & in_ecx) == in_ecx;
}

static bool always(void) { return true; }
static bool has_avx2(void) { return has_features(SAVES_YMM, bit_AVX2, 0); }
static bool has_vaes(void) { return has_features(SAVES_YMM, bit_AVX2, bit_VAES); }

static bool has_avx512(void) {
    return has_features(SAVES_ZMM, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ, bit_AVX512VBMI2 | bit_VAES);
}

INLINE bool differs_sse2(const struct stack_block *stack, const struct stack_block *shadow,
                         struct fingerprint *print) {
    (void)print;
    const __m128i *now = (const __m128i *)stack, *before = (const __m128i *)shadow;
    __m128i difference = _mm_setzero_si128();
#pragma GCC unroll 8
    for (size_t i = 0; i < STACK_BLOCK_BYTES / sizeof *now; i++) difference |= now[i] ^ before[i];
    return _mm_movemask_epi8(_mm_cmpeq_epi8(difference, _mm_setzero_si128())) != 0xffff;
}

INLINE uint64_t copy_two(const uint64_t *stack, uint64_t *shadow) {
    __m128i now = *(const __m128i *)stack, equal = _mm_cmpeq_epi32(now, *(__m128i *)shadow);
    *(__m128i *)shadow = now;
    return (uint64_t)_mm_movemask_pd((__m128d)(equal & _mm_shuffle_epi32(equal, _MM_SHUFFLE(2, 3, 0, 1)))) ^
           3;
}

INLINE uint16_t *update_sse2(const uint64_t *stack, uint64_t *shadow, size_t first, size_t base,
                             uint16_t *out) {
    return update_with(copy_two, 2, stack, shadow, first, base, out);
}

static size_t find_sse2(const struct stack_window *window, struct changed_words *out) {
    return find_changes_with(differs_sse2, update_sse2, window, out);
}

AVX2 INLINE bool differs_avx2(const struct stack_block *stack, const struct stack_block *shadow,
                              struct fingerprint *print) {
    (void)print;
    const __m256i *now = (const __m256i *)stack, *before = (const __m256i *)shadow;
    __m256i difference = _mm256_setzero_si256();
#pragma GCC unroll 32
    for (size_t i = 0; i < STACK_BLOCK_BYTES / sizeof *now; i++) difference |= now[i] ^ before[i];
    return !_mm256_testz_si256(difference, difference);
}

AVX2 INLINE uint64_t copy_four(const uint64_t *stack, uint64_t *shadow) {
    __m256i now = *(const __m256i *)stack, equal = _mm256_cmpeq_epi64(now, *(__m256i *)shadow);
    *(__m256i *)shadow = now;
    return (uint64_t)_mm256_movemask_pd((__m256d)equal) ^ 15;
}

AVX2 INLINE uint16_t *update_avx2(const uint64_t *stack, uint64_t *shadow, size_t first, size_t base,
                                  uint16_t *out) {
    return update_with(copy_four, 4, stack, shadow, first, base, out);
}

AVX2 static size_t find_avx2(const struct stack_window *window, struct changed_words *out) {
    return find_changes_with(differs_avx2, update_avx2, window, out);
}

/*
 * A fingerprint needs only the stack to be read, so twice as deep a stack fits in the first-level cache.
 * Independent chains of AES rounds keep the units busy, and two more rounds spread a change over all the
 * bytes of a chain before another is added to it. The rounds are bijective, so a change to one word always
 * shows.
 */
#define ROUND_KEY 0x243f6a8885a308d3

VAES INLINE bool differs_vaes(const struct stack_block *stack, const struct stack_block *shadow,
                              struct fingerprint *print) {
    (void)shadow;
    const __m256i *data = (const __m256i *)stack, key = _mm256_set1_epi64x(ROUND_KEY);
    __m256i a = data[0], b = data[1], c = data[2], d = data[3];
#pragma GCC unroll 7
    for (size_t i = 4; i < STACK_BLOCK_BYTES / sizeof *data; i += 4) {
        a = _mm256_aesenc_epi128(a, data[i]);
        b = _mm256_aesenc_epi128(b, data[i + 1]);
        c = _mm256_aesenc_epi128(c, data[i + 2]);
        d = _mm256_aesenc_epi128(d, data[i + 3]);
    }
    a = _mm256_aesenc_epi128(_mm256_aesenc_epi128(a, key), b);
    c = _mm256_aesenc_epi128(_mm256_aesenc_epi128(c, key), d);
    __m256i now = _mm256_aesenc_epi128(_mm256_aesenc_epi128(a, key), c), difference = now ^ *(__m256i *)print;
    *(__m256i *)print = now;
    return !_mm256_testz_si256(difference, difference);
}

VAES static size_t find_vaes(const struct stack_window *window, struct changed_words *out) {
    return find_changes_with(differs_vaes, update_avx2, window, out);
}

AVX512 INLINE bool differs_avx512(const struct stack_block *stack, const struct stack_block *shadow,
                                  struct fingerprint *print) {
    (void)shadow;
    const __m512i *data = (const __m512i *)stack;
    __m512i a = data[0], b = data[1];
#pragma GCC unroll 7
    for (size_t i = 2; i < STACK_BLOCK_BYTES / sizeof *data; i += 2) {
        a = _mm512_aesenc_epi128(a, data[i]);
        b = _mm512_aesenc_epi128(b, data[i + 1]);
    }
    __m512i now = _mm512_aesenc_epi128(_mm512_aesenc_epi128(a, _mm512_set1_epi64(ROUND_KEY)), b);
    bool differs = _mm512_cmpneq_epi64_mask(now, *(__m512i *)print);
    *(__m512i *)print = now;
    return differs;
}

AVX512 INLINE uint16_t *update_avx512(const uint64_t *stack, uint64_t *shadow, size_t first, size_t base,
                                      uint16_t *out) {
    static const uint16_t rising[32] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                        16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    uint32_t wanted = UINT32_MAX << first % 32;
    for (size_t word = first / 32 * 32; word < STACK_BLOCK_WORDS; word += 32, wanted = UINT32_MAX) {
        __mmask8 differs[4];
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            __m512i now = _mm512_load_si512(stack + word + 8 * i);
            differs[i] = _mm512_cmpneq_epi64_mask(now, _mm512_load_si512(shadow + word + 8 * i));
            _mm512_mask_store_epi64(shadow + word + 8 * i, (__mmask8)(wanted >> 8 * i), now);
        }
        __mmask32 changed = _mm512_kunpackw(_mm512_kunpackb(differs[3], differs[2]),
                                            _mm512_kunpackb(differs[1], differs[0])) &
                            wanted;
        __m512i indices =
            _mm512_add_epi16(_mm512_loadu_si512(rising), _mm512_set1_epi16((short)(base + word)));
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi16(changed, indices));
        out += __builtin_popcount(changed);
    }
    return out;
}

AVX512 static size_t find_avx512(const struct stack_window *window, struct changed_words *out) {
    return find_changes_with(differs_avx512, update_avx512, window, out);
}

const struct stack_comparer arch_comparers[] = {
    {"AVX-512 with VAES fingerprints", has_avx512, find_avx512},
    {"AVX2 with VAES fingerprints", has_vaes, find_vaes},
    {"AVX2", has_avx2, find_avx2},
    {"SSE2", always, find_sse2},
    {"portable", always, find_portably},
    {0},
};
