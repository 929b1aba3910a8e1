/*
 * Hooks the functions of an allocator that is linked into an object. Calls to those are direct, so the start
 * of each is replaced by a jump. Nothing may be running in them meanwhile.
 */
#pragma once

#include "preload/hooks/entries.h"

enum { PATCHES_MAX = 192 };

struct patch_site {
    const uint8_t *function;
    size_t size;
    enum entry entry;
    const char *name;
};

struct patch_plan {
    struct patch_site sites[PATCHES_MAX];
    size_t count;
    const void *visit_heap; /* the allocator's mi_heap_visit_blocks, or NULL */
    struct range code;      /* of the object */
    /* For a jemalloc whose quick paths are inlined, and that has not started: any bit here turns them off. */
    uint8_t *slow_flags;
};

struct patch_outcome {
    bool is_done;         /* if not, nothing was changed */
    const char *left_out; /* the name of a function whose start was not understood, or NULL */
};

/* Without one of the functions that free, blocks would show as leaked, so it then patches none. */
struct patch_outcome patches_apply(const struct patch_plan *plan);
