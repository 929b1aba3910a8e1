/* What is behind a mapping: a file on disk, or memory, which other mappings may share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct backing {
    bool is_memory;
    uint64_t object; /* for shared memory, a number that is the same in every process; otherwise 0 */
};

/* Takes mmap's arguments. */
struct backing backing_of_mapping(int flags, int fd);

struct backing backing_of_segment(int id);
