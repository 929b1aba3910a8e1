/* A saved return address is just the address. */
#pragma once

#include <stdint.h>

static inline uint64_t arch_plain_address(uint64_t word) { return word; }
