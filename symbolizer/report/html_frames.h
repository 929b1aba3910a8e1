/* Lists each frame that the page refers to, once. The page knows a frame by its number in this list. */
#pragma once

#include <jansson.h>

#include "base/json_values.h"
#include "symbolizer/report/sources.h"

/* In characters. */
enum { PAGE_NAME_MAX = 80, PAGE_TEXT_MAX = 400, PAGE_SENTENCE_MAX = 1000 };

struct frame_table {
    struct sources *sources; /* NULL to leave source text out */
    json_t *rows;
    json_t *snippets;    /* from a frame's number to the lines around it */
    GHashTable *numbers; /* plus one, by frame */
    GHashTable *paths;   /* from a file to its `display_path`, which asks the file system */
};

void frame_table_init(struct frame_table *table, struct sources *sources);
void frame_table_deinit(struct frame_table *table);

uint32_t frame_table_list(struct frame_table *table, const struct frame *frame);
/* Likewise for a frame that can be opened, which also gets a snippet. */
uint32_t frame_table_list_place(struct frame_table *table, const struct frame *frame);

/* The page's large tables are rows of numbers, laid end to end. Returns the array. */
json_t *append_numbers(json_t *array, const uint64_t *values, size_t count);
#define APPEND(array, ...) \
    append_numbers(array, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
