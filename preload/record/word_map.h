/* A table from words to words, and an array, in memory that is mapped for them. For one thread. */
#pragma once

#include "preload/base.h"

/* What some of these may still map between them. */
struct budget {
    uint64_t bytes_left;
    bool is_spent; /* something was refused */
};

/* Both start zeroed, but for their budget. */
struct mapped_array {
    struct budget *budget;
    uint8_t *data;
    size_t size, capacity;
};

struct word_map {
    struct mapped_array slots;
    size_t count;
    unsigned bits;
};

/* Returns `size` more bytes, or NULL. The earlier ones can move. New memory is zeroed. */
void *mapped_array_extend(struct mapped_array *array, size_t size);
void mapped_array_deinit(struct mapped_array *array);

/* The value of a key that is not 0, which starts as 0. It lasts until the next call. NULL without memory. */
uint64_t *word_map_place(struct word_map *map, uint64_t key);
/* 0 if the key has no value. */
uint64_t word_map_get(const struct word_map *map, uint64_t key);

struct word_pair {
    uint64_t key, value;
};

/* Goes through the pairs. Start with NULL; it returns NULL after the last. */
const struct word_pair *word_map_next(const struct word_map *map, const struct word_pair *pair);
void word_map_deinit(struct word_map *map);
