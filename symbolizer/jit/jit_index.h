/*
 * Finds what was last put at an address by a given time, among ranges that overlap freely.
 *
 * It is a segment tree over the ranges' bounds, so n ranges take O(n log n) space at worst, however often
 * large ones are laid over small ones. It never changes once built.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct jit_range {
    uint64_t start, end;
    uint64_t time;
};

struct jit_index_hit {
    int64_t position;   /* of the last range that covers the address and is not after the time; or -1 */
    uint64_t next_time; /* of the first later range that covers the address; or UINT64_MAX */
};

struct jit_index;

/* The ranges are not empty, and are in order of time. */
struct jit_index *jit_index_new(const struct jit_range *ranges, uint32_t count);
void jit_index_free(struct jit_index *index);

struct jit_index_hit jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time);
