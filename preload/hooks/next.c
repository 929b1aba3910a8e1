#include "preload/hooks/next.h"

#include "preload/hooks/allocators.h"
#include "preload/process/rebind.h"

const char *const hook_names[HOOK_COUNT] = {
#define PLAIN(name) #name,
#include "preload/hooks/list.h"
};

void *next_functions[HOOK_COUNT];

/* The first call comes before any dlopen or new thread, since those allocate. */
COLD void *next_resolve(enum hook hook) {
    static bool resolved;
    if (!resolved) {
        rebind_own_calls_to_libc();
        const struct link_map *after = own_object()->l_next, *libc = libc_object();
        for (size_t i = 0; i < HOOK_COUNT; i++) {
            struct symbol next = symbol_from(after, hook_names[i]);
            /* libc can be ahead of this library. */
            next_functions[i] = symbol_address(next.object ? next : symbol_in(libc, hook_names[i]));
        }
        resolved = true;
        allocators_bind();
    }
    return next_functions[hook];
}
