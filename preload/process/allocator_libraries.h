/*
 * The libraries, loaded at start-up after this one, that are an allocator. What their code allocates or maps
 * is the allocator's business, not the program's. The list is filled once, before there are threads.
 */
#pragma once

#include <link.h>

#include "preload/base.h"

enum { ALLOCATOR_LIBRARIES_MAX = 4 };

extern HIDDEN struct allocator_libraries {
    size_t count;
    struct range code[ALLOCATOR_LIBRARIES_MAX];
    bool bypass_hooks; /* the program's malloc is not this library's, so its blocks may not be seen */
} allocator_libraries;

void allocator_libraries_find(void);

/* Whether the file is named like an allocator, rather than being some library with one linked in. */
bool is_named_as_allocator(const struct link_map *object);

/* The object that defines `name` ahead of this library, or NULL. */
const struct link_map *defined_ahead(const char *name);

INLINE bool in_allocator_library(uint64_t address) {
    for (size_t i = 0; unlikely(i < allocator_libraries.count); i++)
        if (range_holds(&allocator_libraries.code[i], address)) return true;
    return false;
}

INLINE bool is_allocator_library(const struct link_map *object) {
    return in_allocator_library((uint64_t)object->l_ld);
}
