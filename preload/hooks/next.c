#include "preload/hooks/next.h"

#include "preload/process/symbols.h"

const char *const hook_names[HOOK_COUNT] = {
#define PLAIN(name) #name,
#include "preload/hooks/list.h"
};

void *next_functions[HOOK_COUNT];
struct range allocator_code;

/* The first call comes before any dlopen, since that allocates. */
COLD void *next_resolve(enum hook hook) {
    static bool resolved;
    if (!resolved) {
        const struct link_map *after = own_object()->l_next;
        for (size_t i = 0; i < HOOK_COUNT; i++)
            next_functions[i] = symbol_address(symbol_from(after, hook_names[i]));
        const struct link_map *allocator = symbol_from(after, "malloc").object;
        if (!symbol_in(allocator, "gnu_get_libc_version").object) allocator_code = object_range(allocator);
        resolved = true;
    }
    return next_functions[hook];
}
