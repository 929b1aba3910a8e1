#include "preload/process/allocator_libraries.h"

#include <string.h>

#include "preload/process/symbols.h"

struct allocator_libraries allocator_libraries;

bool is_named_as_allocator(const struct link_map *object) {
    return strstr(object_file_name(object), "alloc");
}

const struct link_map *defined_ahead(const char *name) {
    for (const struct link_map *object = loaded_objects(), *end = objects_behind_own(); object != end;
         object = object->l_next)
        if (object != own_object() && symbol_in(object, name).object) return object;
    return NULL;
}

static bool has_known_entries(const struct link_map *object) {
    static const char names[][12] = {"mallocx", "je_mallocx", "tc_malloc", "mi_malloc"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (symbol_in(object, names[i]).object) return true;
    return false;
}

void allocator_libraries_find(void) {
    const struct link_map *first = objects_behind_own(), *next_malloc = symbol_from(first, "malloc").object;
    /* Behind a wrapper of malloc, the allocator's operators are still called directly. */
    const struct link_map *next_new = symbol_from(first, "_Znwm").object;
    struct allocator_libraries *found = &allocator_libraries;
    for (const struct link_map *object = first; object; object = object->l_next) {
        bool is_allocator = (object == next_malloc && object != libc_object()) ||
                            (object == next_new && symbol_in(object, "malloc").object) ||
                            (is_named_as_allocator(object) && has_known_entries(object));
        if (is_allocator && found->count < ALLOCATOR_LIBRARIES_MAX)
            found->code[found->count++] = object_range(object);
    }
    found->bypass_hooks = defined_ahead("malloc");
}
