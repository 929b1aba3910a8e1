/*
 * The words of a process's memory that point into its mappings, in order of their own address. Nothing else
 * of the memory is kept. A pointer is known by its index, so those in any range of addresses are a range of
 * indices.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Of memory. A mask has a bit for each of its words. */
enum { POINTER_GROUP_BYTES = 64 * sizeof(uint64_t) };

struct pointers {
    GArray *runs;   /* stretches of memory that were read */
    GArray *masks;  /* uint64_t, for each group */
    GArray *counts; /* uint32_t, for each group: the pointers before it */
    GArray *values; /* uint64_t */
};

void pointers_init(struct pointers *pointers);
void pointers_deinit(struct pointers *pointers);

/* Adds one group, above all the others. `values` has a word for each bit of the mask. */
void pointers_add(struct pointers *pointers, uint64_t address, uint64_t mask, const uint64_t *values);
uint64_t pointers_bytes(const struct pointers *pointers);

/* How many lie below an address. */
uint32_t pointers_below(const struct pointers *pointers, uint64_t address);
uint64_t pointers_address(const struct pointers *pointers, uint32_t index);
/* The word at an address if it is a pointer, and otherwise 0. */
uint64_t pointers_word(const struct pointers *pointers, uint64_t address);

static inline uint64_t pointers_value(const struct pointers *pointers, uint32_t index) {
    return g_array_index(pointers->values, uint64_t, index);
}
