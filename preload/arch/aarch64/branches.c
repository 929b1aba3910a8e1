#include <string.h>

#include "preload/arch/arch.h"

enum { HS = 2, LO = 3, HI = 8, LS = 9 };

/* The signed count of instructions in so many bits of one, as bytes. */
static size_t distance(uint32_t instruction, unsigned first_bit, unsigned bits) {
    return (size_t)((int32_t)(instruction << (32 - first_bit - bits)) >> (32 - bits)) * sizeof instruction;
}

bool arch_next_branch(const uint8_t *code, size_t size, struct branch *branch) {
    uint32_t word;
    for (size_t at = branch->next; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, code + at, sizeof word);
        bool is_b = (word & 0xfc000000) == 0x14000000, is_b_cond = (word & 0xff000010) == 0x54000000;
        bool is_cbz = (word & 0x7e000000) == 0x34000000, is_tbz = (word & 0x7e000000) == 0x36000000;
        if (!(is_b || is_b_cond || is_cbz || is_tbz)) continue;
        uint32_t test = word & 15;
        bool is_unsigned = is_b_cond && (test == HS || test == LO || test == HI || test == LS);
        *branch = (struct branch){
            .next = at + sizeof word,
            .end = at + sizeof word,
            .target = at + (is_b ? distance(word, 0, 26) : distance(word, 5, is_tbz ? 14 : 19)),
            .kind = is_b          ? BRANCH_ALWAYS
                    : is_unsigned ? BRANCH_IF_UNSIGNED
                                  : BRANCH_IF_OTHER};
        return true;
    }
    return false;
}
