/*
 * Finds jemalloc, mimalloc, tcmalloc and Rust's global allocator inside a program or library, by their
 * symbols and under any prefix, and hooks them. Only one thread may be in here at a time.
 */
#pragma once

#include <link.h>

#include "preload/base.h"

/* For the objects that were loaded at start-up. Call before main. */
void linked_allocators_start(void);
/* For one that dlopen has mapped, and that has not run yet. */
void linked_allocators_add(const struct link_map *object);

/* Takes the writable mappings, so that those which an allocator made before it was hooked stop counting. */
void linked_allocators_note_mapping(struct range pages, uint64_t caller);

/* Whether an address is in the code of an object whose allocator is hooked. */
bool in_linked_allocator(uint64_t address);
/* Whether that holds for a `malloc` that comes before this library's. */
bool linked_allocators_cover_malloc(void);
