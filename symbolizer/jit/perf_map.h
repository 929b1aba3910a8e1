/*
 * A reader of perf maps: lines of `START SIZE name`, the numbers in hexadecimal. Runtimes do not escape
 * newlines, so a line of any other form continues the name before it. Entries point into the input.
 */
#pragma once

#include "common/cursor.h"

struct perf_map_entry {
    uint64_t start, size;
    const char *name; /* not terminated */
    size_t name_length;
};

struct perf_map_reader {
    struct cursor input;
    const char *damage; /* NULL, or a static sentence */
};

void perf_map_reader_init(struct perf_map_reader *reader, const void *data, size_t size);
bool perf_map_next(struct perf_map_reader *reader, struct perf_map_entry *entry);
