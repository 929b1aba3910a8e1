#include <string.h>

#include "preload/arch/arch.h"

const uint64_t arch_detour_reach = 120 << 20;

#define BTI_C 0xd503245fU
#define PACIASP 0xd503233fU
#define PACIBSP 0xd503237fU
#define BRANCH 0x14000000U
#define LOAD_LITERAL 0x58000000U
#define BRANCH_TO_X16 0xd61f0200U

enum { WORD = 4, X5 = 5, X16 = 16, PAGE_BITS = 12 };

static int64_t signed_field(uint32_t word, unsigned low, unsigned bits) {
    return (int64_t)((uint64_t)word << (64 - low - bits)) >> (64 - bits);
}

/* How many bits a conditional branch has for its distance, from bit 5 on; or 0 for any other instruction. */
static unsigned condition_bits(uint32_t word) {
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) return 19;
    return (word & 0x7e000000) == 0x36000000 ? 14 : 0;
}

static bool is_branch(uint32_t word) { return (word & 0xfc000000) == BRANCH; }

/* NULL for an instruction that is no direct branch. */
static const uint32_t *target_of(const uint32_t *at) {
    if (is_branch(*at)) return at + signed_field(*at, 0, 26);
    return condition_bits(*at) ? at + signed_field(*at, 5, condition_bits(*at)) : NULL;
}

/* 0 if the target is out of reach. */
static uint32_t branch(const uint32_t *from, const uint32_t *to) {
    uint32_t word = BRANCH | ((uint32_t)(to - from) & 0x3ffffff);
    return signed_field(word, 0, 26) == to - from ? word : 0;
}

static uint32_t *put_branch(uint32_t *at, const uint32_t *target) {
    return (*at = branch(at, target)) ? at + 1 : NULL;
}

static uint32_t *put_load(uint32_t *at, unsigned reg, uint64_t value) {
    at[0] = LOAD_LITERAL | 2 << 5 | reg;
    at[1] = BRANCH | 3;
    return mempcpy(at + 2, &value, sizeof value);
}

static uint32_t *put_moved(uint32_t *at, const uint32_t *from) {
    uint32_t word = *from;
    if (is_branch(word)) return put_branch(at, target_of(from));
    if (condition_bits(word)) {
        /* If it is taken, it skips the branch that skips the far one. */
        at[0] = (word & ~(((1U << condition_bits(word)) - 1) << 5)) | 2 << 5;
        at[1] = BRANCH | 2;
        return put_branch(at + 2, target_of(from));
    }
    if ((word & 0x1f000000) == 0x10000000) { /* adr and adrp */
        uint64_t distance = (uint64_t)signed_field(word, 5, 19) << 2 | (word >> 29 & 3);
        return put_load(
            at, word & 31,
            word >> 31 ? (((uint64_t)from >> PAGE_BITS) + distance) << PAGE_BITS : (uint64_t)from + distance);
    }
    /* Calls, and loads of what lies beside the code. */
    if ((word & 0xfc000000) == 0x94000000 || (word & 0xfe7f0000) == 0xd63f0000 ||
        (word & 0x3b000000) == 0x18000000)
        return NULL;
    *at = word;
    return at + 1;
}

enum detour_result arch_make_detour(struct detour *detour) {
    const uint32_t *start = (const uint32_t *)detour->function, *end = start + detour->size / WORD;
    if (start == end) return DETOUR_NOT_UNDERSTOOD;
    /* An indirect call may have to land on one of these, so the jump comes second. */
    size_t moved = *start == BTI_C || *start == PACIASP || *start == PACIBSP ? 2 : 1;
    if (start + moved > end) return DETOUR_NOT_UNDERSTOOD;
    for (const uint32_t *each = start; moved > 1 && each < end; each++)
        if (target_of(each) == start + 1) return DETOUR_NOT_UNDERSTOOD;

    uint32_t *code = (uint32_t *)detour->code;
    uint32_t *at = detour->context ? put_load(code, X5, (uint64_t)detour->context) : code;
    at = put_load(at, X16, (uint64_t)detour->hook);
    *at++ = BRANCH_TO_X16;
    detour->original = at;
    for (size_t i = 0; at && i < moved; i++) at = put_moved(at, start + i);
    uint32_t patch[2] = {BTI_C};
    patch[moved - 1] = branch(start + moved - 1, code);
    if (!at || !put_branch(at, start + moved) || !patch[moved - 1]) return DETOUR_NOT_UNDERSTOOD;
    detour->patch_size = moved * WORD;
    memcpy(detour->patch, patch, detour->patch_size);
    return DETOUR_MADE;
}
