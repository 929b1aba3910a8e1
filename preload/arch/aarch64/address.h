/* A saved return address may be signed, in the bits above those that the kernel gives to addresses. */
#pragma once

#include "common/events.h"

static inline uint64_t arch_plain_address(uint64_t word) {
    /* xpaclri knows how many bits that is, and does nothing where the processor cannot sign. */
    register uint64_t link __asm__("x30") = word;
    __asm__("hint #7" : "+r"(link));
    /* With addresses of 39 or 42 bits, it would take a line word's tag for a signature. */
    return word - LINE_WORD_TAG < LINE_LIMIT ? word : link & ENTRY_VALUE_MAX;
}
