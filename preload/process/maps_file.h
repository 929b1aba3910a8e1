/* Reads /proc/self/maps. Call it from `aside`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t start, end, offset, inode;
    bool executable;
    bool deleted; /* the path no longer leads to this file */
    const char *path;
};

/* Returns 0 or -errno. */
int maps_file_read(void (*visit)(const struct mapping *mapping, void *context), void *context);
