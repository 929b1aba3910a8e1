/*
 * Looks up dynamic symbols in the loader's list of objects. dlsym would take the loader's lock, change what
 * dlerror says, and allocate. Objects that were loaded at start-up can be searched at any time; the rest only
 * under `mappings_lock`.
 */
#pragma once

#include <link.h>

#include "preload/base.h"

struct symbol {
    const struct link_map *object; /* NULL if there is no such symbol */
    const Elf64_Sym *entry;
};

/* The first namespace's list. */
const struct link_map *loaded_objects(void);
const struct link_map *own_object(void);
/* Whether this library came by dlopen, as it does for `memtrack attach`. */
bool own_object_came_late(void);
/* The first object whose definitions this library's come before. */
const struct link_map *objects_behind_own(void);
const struct link_map *libc_object(void);
const struct link_map *loader_object(void);

struct symbol symbol_in(const struct link_map *object, const char *name);
/* Searches `first` and the objects after it, leaving out this library. */
struct symbol symbol_from(const struct link_map *first, const char *name);
void *symbol_address(struct symbol symbol);

static inline void *symbol_find(const char *name) {
    return symbol_address(symbol_from(loaded_objects(), name));
}

/* Whether the object uses a symbol of that name, and leaves it to another to define. */
bool object_imports(const struct link_map *object, const char *name);

/* An entry of the dynamic section, or 0. */
uint64_t dynamic_value(const struct link_map *object, int64_t tag);
const void *dynamic_pointer(const struct link_map *object, int64_t tag);

/* Without its folder. */
const char *object_file_name(const struct link_map *object);

typedef bool address_test(uint64_t address);

/*
 * Changes whenever an object is added to or removed from any namespace. Give `is_readable` if another thread
 * can free the loader's records meanwhile.
 */
uint64_t loaded_objects_hash(address_test *is_readable);

/* Whether an address lies between an object's base and its dynamic section, where linkers put its code. */
bool loaded_object_covers(uint64_t address, address_test *is_readable);
/* The object with the highest base at or below an address, or NULL. */
const struct link_map *loaded_object_at(uint64_t address);
/* Whether some thread is adding or removing objects. */
bool loader_is_busy(void);
/* The first namespace's newest object while the loader is adding to it, and otherwise NULL. */
const struct link_map *object_being_added(void);

/* Grows with each dlopen, before the constructors run. Only on musl is it free of locks. */
uint64_t loader_additions(void);

struct segments {
    const struct link_map *object;
    const Elf64_Phdr *headers;
    size_t count;
};

/* These three take a lock that only start-up and dlopen may wait on. */
struct segments object_segments(const struct link_map *object);
/* The span of an object's segments. */
struct range object_range(const struct link_map *object);
/* The protection that the loader left an object's page at `address` with. */
int object_protection(const struct link_map *object, uint64_t address);
