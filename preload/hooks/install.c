#include "preload/hooks/install.h"

#include "preload/hooks/allocators.h"
#include "preload/hooks/musl/outer_call.h"
#include "preload/hooks/table.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/rebind.h"
#include "preload/record/mappings.h"

COLD void hooks_install(void) {
    static bool is_installed;
    if (is_installed) return;
    rebind_own_calls_to_libc();
    const struct link_map *after = objects_behind_own(), *libc = libc_object();
    for (size_t i = 0; i < HOOK_COUNT; i++) {
        struct symbol next = symbol_from(after, hook_names[i]);
        /* libc can be ahead of this library. */
        next_functions[i] = symbol_address(next.object ? next : symbol_in(libc, hook_names[i]));
    }
    is_installed = true;
    if (ON_MUSL) outer_call_init();
    allocator_libraries_find();
    if (!own_object_came_late()) allocators_bind();
}

COLD void *hooks_find_late(const char *name) {
    bool locked = mappings_lock();
    void *function = symbol_address(symbol_from(objects_behind_own(), name));
    if (locked) mappings_unlock();
    return function;
}
