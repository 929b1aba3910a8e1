#include <string.h>

#include "preload/arch/arch.h"

enum { JMP = 0xe9, ESCAPE = 0x0f, JCC = 0x80, JB = 0x82, JAE = 0x83, JBE = 0x86, JA = 0x87 };

bool arch_next_branch(const uint8_t *code, size_t size, struct branch *branch) {
    for (size_t at = branch->next; at + 1 + sizeof(int32_t) <= size; at++) {
        if (code[at] != JMP && (code[at] != ESCAPE || (code[at + 1] & 0xf0) != JCC)) continue;
        size_t end = at + (code[at] == JMP ? 1 : 2) + sizeof(int32_t);
        if (end > size) continue;
        int32_t distance;
        memcpy(&distance, code + end - sizeof distance, sizeof distance);
        uint8_t test = code[at + 1];
        bool is_unsigned = test == JB || test == JAE || test == JBE || test == JA;
        *branch = (struct branch){.next = at + 1,
                                  .end = end,
                                  .target = end + (size_t)distance,
                                  .kind = code[at] == JMP ? BRANCH_ALWAYS
                                          : is_unsigned   ? BRANCH_IF_UNSIGNED
                                                          : BRANCH_IF_OTHER};
        return true;
    }
    return false;
}
