#include "preload/hooks/blind_spots.h"

#include "preload/hooks/allocators.h"
#include "preload/hooks/linked_allocators.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/symbols.h"
#include "preload/record/recorder.h"

static void warn_of_bypass(const struct link_map *object) {
    const char *name = object_file_name(object);
    record_metadata(&(struct metadata){.kind = METADATA_ALLOCATOR, .text = metadata_string(name)});
    if (object == libc_object()) {
        record_warning(name, " is loaded before libmemtrack.so, so no memory is seen. ",
                       "Put libmemtrack.so first in LD_PRELOAD.");
        return;
    }
    const char *shown = defined_ahead("mmap") ? "The pages that it takes with sbrk show as mapped memory; "
                                                "it replaces mmap too, so other mappings are not seen. "
                                              : "The pages that it takes show as mapped memory. ";
    if (object == loaded_objects())
        record_warning(
            name, " has its own malloc linked in, so heap blocks are seen only if that passes them on. ",
            shown,
            "To see each block of jemalloc, mimalloc or tcmalloc, keep its symbols, or link it dynamically.");
    else
        record_warning(name, " is loaded before libmemtrack.so, so heap blocks are seen only if its malloc ",
                       "passes them on. ", shown, "Put libmemtrack.so first in LD_PRELOAD.");
}

void blind_spots_record(void) {
    const struct link_map *ahead = defined_ahead("malloc");
    if (ahead && !linked_allocators_cover_malloc()) warn_of_bypass(ahead);
    for (const struct link_map *object = objects_behind_own(); object; object = object->l_next)
        if (is_allocator_library(object) && !is_named_as_allocator(object))
            record_warning(object_file_name(object),
                           " has its own malloc, so what that library allocates or maps ",
                           "for itself is not seen. If it is more than an allocator, link the allocator ",
                           "dynamically, or build without it.");
    if (allocators_binding_was_refused())
        record_warning(
            "The allocator's own functions, such as mallocx, could not be hooked, because mprotect ",
            "was refused. Their blocks are missing, and those that they free show as leaked.");
}
