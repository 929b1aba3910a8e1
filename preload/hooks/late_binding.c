#include "preload/hooks/late_binding.h"

#include <string.h>

#include "preload/hooks/allocators.h"
#include "preload/hooks/heap.h"
#include "preload/hooks/table.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/rebind.h"

static struct binding {
    struct symbol export; /* none for a hook that stays unbound */
    const void *hook;
} bindings[HOOK_COUNT];

static bool is_bound;

/* libstdc++'s operators end in malloc and free, and the program's own calls to its functions are direct. */
static bool is_wanted(enum hook hook, struct symbol export) {
    bool is_operator = hook > HOOK_free && hook < HOOK_mmap;
    return export.object && export.object != loaded_objects() &&
           ELF64_ST_TYPE(export.entry->st_info) == STT_FUNC &&
           symbol_address(export) == next_functions[hook] &&
           !(hook < HOOK_mmap && allocator_libraries.bypass_hooks) &&
           (!is_operator || is_allocator_library(export.object));
}

static struct rebinding change_of(enum hook hook) {
    const void *original = next_functions[hook], *own = bindings[hook].hook;
    if (!bindings[hook].export.object) return (struct rebinding){0};
    return (struct rebinding){is_bound ? original : own, is_bound ? own : original, true};
}

static struct rebinding choose(const char *name) {
    for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
        if (bindings[hook].export.object && *name == *hook_names[hook] && !strcmp(name, hook_names[hook]))
            return change_of(hook);
    return (struct rebinding){0};
}

/* The exports come first, so that a call which is being bound meanwhile goes the new way. */
static bool apply(void) {
    bool is_whole = true;
    uint64_t low = UINT64_MAX, high = 0;
    for (enum hook hook = 0; hook < HOOK_COUNT; hook++) {
        struct rebinding change = change_of(hook);
        if (!change.to) continue;
        is_whole &= rebind_export(bindings[hook].export, change.to);
        if ((uint64_t)change.from < low) low = (uint64_t)change.from;
        if ((uint64_t)change.from > high) high = (uint64_t)change.from;
    }
    for (const struct link_map *object = loaded_objects(); object; object = object->l_next)
        if (object != own_object())
            is_whole &= rebind_imports_within(object, (struct range){low, high - low + 1}, choose);
    /* The loader keeps pointers to these four, and its calls tell of dlopen and dlclose. */
    static const enum hook loaders[] = {HOOK_free, HOOK_malloc, HOOK_calloc, HOOK_realloc};
    for (size_t i = 0; i < sizeof loaders / sizeof *loaders; i++)
        is_whole &= rebind_pointers(loader_object(), change_of(loaders[i]));
    return is_whole;
}

bool late_binding_make(bool may_skip) {
    /* An earlier attachment can have left its hooks in place. */
    if (!may_skip && bindings[HOOK_malloc].hook != malloc_without_skip) late_binding_undo();
    if (is_bound) return true;
    for (enum hook hook = 0; hook < HOOK_COUNT; hook++) {
        struct symbol export = symbol_from(loaded_objects(), hook_names[hook]);
        bindings[hook] = (struct binding){is_wanted(hook, export) ? export : (struct symbol){0},
                                          symbol_address(symbol_in(own_object(), hook_names[hook]))};
    }
    if (!may_skip) bindings[HOOK_malloc].hook = malloc_without_skip;
    is_bound = true;
    bool is_whole = apply();
    allocators_bind();
    return is_whole;
}

void late_binding_undo(void) {
    if (!is_bound) return;
    is_bound = false;
    allocators_unbind();
    apply();
}
