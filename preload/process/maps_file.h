/* Reads /proc/self/maps. Call it from `isolated_call`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t start, end, offset, inode;
    bool deleted; /* the path no longer leads to this file */
    const char *path;
};

typedef void mapping_visitor(const struct mapping *mapping, void *context);

/* Visits the executable mappings in order of address. Returns 0 or -errno. */
int maps_file_read(mapping_visitor *visit, void *context);
/* The same from the file's text, which kernels before 6.11 need. It is several times slower. */
int maps_file_read_text(mapping_visitor *visit, void *context);
