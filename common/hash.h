/* Non-cryptographic hashes. `hash_bytes` is part of the profile format, so it never changes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* 64-bit FNV-1a. */
static inline uint64_t hash_bytes(const void *data, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot read a word as bytes */
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    return hash;
}

/* Fibonacci hashing: an index of `bits` bits (1 to 63) for a table keyed by addresses or ids. */
static inline size_t hash_index(uint64_t key, unsigned bits) {
    return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}
