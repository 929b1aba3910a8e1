#include "preload/hooks/allocators.h"

#include "common/text.h"
#include "preload/hooks/entries.h"
#include "preload/hooks/table.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/rebind.h"

static bool was_refused;

/*
 * An allocator's functions call each other through the symbol table, and a tail call leaves no return address
 * to tell that by. So those calls are bound past the hooks, except the standard frees: a second free of a
 * block changes nothing.
 */
static struct rebinding choose_for_allocator(const char *name) {
    enum entry entry = entry_named(name);
    if (entry != ENTRY_COUNT) return (struct rebinding){.to = entry_targets[entry]};
    bool frees = !strcmp(name, "free") || text_after(name, "_Zd");
    for (size_t hook = 0; !frees && hook < HOOK_mmap; hook++)
        if (!strcmp(name, hook_names[hook]) && !defined_ahead(name))
            return (struct rebinding){.from = symbol_address(symbol_in(own_object(), name)),
                                      .to = next_functions[hook]};
    return (struct rebinding){0};
}

static struct rebinding choose_for_program(const char *name) {
    /* Most names in a large program are C++'s. */
    enum entry entry = *name == '_' ? ENTRY_COUNT : entry_named(name);
    if (entry == ENTRY_COUNT || !entry_targets[entry]) return (struct rebinding){0};
    return (struct rebinding){.from = entry_targets[entry], .to = entry_stub(entry)};
}

void allocators_bind(void) {
    if (!allocator_libraries.count) return;
    for (enum entry entry = 0; entry < ENTRY_COUNT; entry++) {
        struct symbol symbol = symbol_from(loaded_objects(), entry_name(entry));
        if (!symbol.object || !is_allocator_library(symbol.object) ||
            ELF64_ST_TYPE(symbol.entry->st_info) != STT_FUNC)
            continue;
        entry_targets[entry] = symbol_address(symbol);
        was_refused |= !rebind_export(symbol, entry_stub(entry));
    }
    for (const struct link_map *object = loaded_objects(); object; object = object->l_next)
        if (object != own_object())
            was_refused |= !rebind_imports(
                object, is_allocator_library(object) ? choose_for_allocator : choose_for_program);
}

static struct rebinding choose_back(const char *name) {
    struct rebinding change = choose_for_program(name);
    return (struct rebinding){change.to, change.from, true};
}

void allocators_unbind(void) {
    if (!allocator_libraries.count) return;
    for (enum entry entry = 0; entry < ENTRY_COUNT; entry++) {
        struct symbol symbol = symbol_from(loaded_objects(), entry_name(entry));
        if (entry_targets[entry] && symbol_address(symbol) == entry_stub(entry))
            rebind_export(symbol, entry_targets[entry]);
    }
    for (const struct link_map *object = loaded_objects(); object; object = object->l_next)
        if (object != own_object()) rebind_imports(object, choose_back);
}

bool allocators_binding_was_refused(void) { return was_refused; }
