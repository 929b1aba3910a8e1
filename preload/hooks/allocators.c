#include "preload/hooks/allocators.h"

#include "preload/hooks/entries.h"
#include "preload/hooks/next.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/rebind.h"
#include "preload/record/recorder.h"

static bool was_refused;

static bool is_allocator(const struct link_map *object) {
    return in_allocator_library((uint64_t)object->l_ld);
}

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
            return (struct rebinding){symbol_address(symbol_in(own_object(), name)), next_functions[hook]};
    return (struct rebinding){0};
}

static struct rebinding choose_for_program(const char *name) {
    /* Most names in a large program are C++'s. */
    enum entry entry = *name == '_' ? ENTRY_COUNT : entry_named(name);
    if (entry == ENTRY_COUNT || !entry_targets[entry]) return (struct rebinding){0};
    return (struct rebinding){entry_targets[entry], entry_stub(entry)};
}

void allocators_bind(void) {
    allocator_libraries_find();
    if (!allocator_libraries.count) return;
    for (enum entry entry = 0; entry < ENTRY_COUNT; entry++) {
        struct symbol symbol = symbol_from(loaded_objects(), entry_name(entry));
        if (!symbol.object || !is_allocator(symbol.object) ||
            ELF64_ST_TYPE(symbol.entry->st_info) != STT_FUNC)
            continue;
        entry_targets[entry] = symbol_address(symbol);
        was_refused |= !rebind_export(symbol, entry_stub(entry));
    }
    for (const struct link_map *object = loaded_objects(); object; object = object->l_next)
        if (object != own_object())
            was_refused |=
                !rebind_imports(object, is_allocator(object) ? choose_for_allocator : choose_for_program);
}

static void warn_of_bypass(const struct link_map *object) {
    const char *name = object_file_name(object);
    record_metadata(&(struct metadata){.kind = METADATA_MALLOC_AHEAD, .text = metadata_string(name)});
    if (object == libc_object()) {
        record_warning(name, " is loaded before libmemtrack.so, so no memory is seen. ",
                       "Put libmemtrack.so first in LD_PRELOAD.");
        return;
    }
    const char *shown = defined_ahead("mmap") ? "The pages that it takes with sbrk show as mapped memory; "
                                                "it replaces mmap too, so other mappings are not seen. "
                                              : "The pages that it takes show as mapped memory. ";
    if (object == loaded_objects())
        record_warning(name,
                       " has its own malloc linked in, so heap blocks are seen only if that passes them on. ",
                       shown, "To see each block, link the allocator dynamically, or build without it.");
    else
        record_warning(name, " is loaded before libmemtrack.so, so heap blocks are seen only if its malloc ",
                       "passes them on. ", shown, "Put libmemtrack.so first in LD_PRELOAD.");
}

__attribute__((constructor)) static void warn_of_unseen_blocks(void) {
    next_function(HOOK_malloc);
    const struct link_map *ahead = defined_ahead("malloc");
    if (ahead) warn_of_bypass(ahead);
    for (const struct link_map *object = own_object(); object; object = object->l_next)
        if (is_allocator(object) && !is_named_as_allocator(object))
            record_warning(object_file_name(object),
                           " has its own malloc, so what that library allocates or maps ",
                           "for itself is not seen. If it is more than an allocator, link the allocator ",
                           "dynamically, or build without it.");
    if (was_refused)
        record_warning(
            "The allocator's own functions, such as mallocx, could not be hooked, because mprotect ",
            "was refused. Their blocks are missing, and those that they free show as leaked.");
}
