#include "preload/hooks/next.h"

#include "preload/hooks/allocators.h"
#include "preload/process/symbols.h"

const char *const hook_names[HOOK_COUNT] = {
#define PLAIN(name) #name,
#include "preload/hooks/list.h"
};

void *next_functions[HOOK_COUNT];

/* The first call comes before any dlopen or new thread, since those allocate. */
COLD void *next_resolve(enum hook hook) {
    static bool resolved;
    if (!resolved) {
        const struct link_map *after = own_object()->l_next;
        for (size_t i = 0; i < HOOK_COUNT; i++)
            next_functions[i] = symbol_address(symbol_from(after, hook_names[i]));
        resolved = true;
        allocators_bind();
    }
    return next_functions[hook];
}
