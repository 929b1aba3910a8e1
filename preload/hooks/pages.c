/* The hooks for mapped memory. The symbolizer works out which pages each call changes. */
#include <sys/auxv.h>
#include <unistd.h>

#include "preload/hooks/next.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/symbols.h"
#include "preload/record/mappings.h"
#include "preload/record/recorder.h"
#include "preload/runtimes/python.h"
#include "preload/stack/code_map.h"

/* A MAP_NORESERVE range this large is address space that an allocator hands out later, not memory in use. */
#define RESERVATION_BYTES (UINT64_C(256) << 20)

static uint64_t whole_pages(size_t size) {
    uint64_t page = getauxval(AT_PAGESZ);
    return (size + page - 1) & -page;
}

static bool is_read_write(int protection) {
    return (protection & (PROT_READ | PROT_WRITE | PROT_EXEC)) == (PROT_READ | PROT_WRITE);
}

static bool counts(uint64_t caller) { return recording() && !in_allocator_library(caller); }

static enum page_use use_of(int protection) {
    return is_read_write(protection) && !current_thread.in_allocator && !is_paused() ? PAGES_COUNTED
                                                                                     : PAGES_RESERVED;
}

static void record_pages(enum record_type type, uint64_t ticks, const void *address, size_t size,
                         uint64_t use, const struct registers *caller) {
    if (caller) mappings_catch_up();
    record_event((struct event){ticks, (uint64_t)address, whole_pages(size), use, type}, caller);
}

/* Nothing tells which of these pages are in use, so the figures would be quietly too low. */
static COLD void warn_of_reservation(size_t size) {
    static atomic_bool warned;
    if (atomic_exchange(&warned, true) || python_explains_reservation()) return;
    char buffer[24];
    struct text mebibytes = text_over(buffer, sizeof buffer);
    text_add_number(&mebibytes, size >> 20, 10);
    record_warning(
        object_file_name(loaded_objects()), " mapped ", buffer, " MiB with MAP_NORESERVE, as an ",
        "allocator that is linked in statically does. What it uses of that shows only in RSS. Link ",
        "the allocator dynamically, or report its blocks with memtrack.h.");
}

static void *mapped(void *address, size_t size, int protection, int flags, const struct registers *caller) {
    if (address == MAP_FAILED || !counts(caller->slot[REGISTER_PC])) return address;
    bool anonymous = flags & MAP_ANONYMOUS;
    if (protection & PROT_EXEC) code_map_add((uint64_t)address, size);
    if ((protection & PROT_EXEC) && !anonymous)
        mappings_scan();
    else if (flags & MAP_FIXED)
        mappings_removed((uint64_t)address, size);

    bool reservation = (flags & MAP_NORESERVE) && size >= RESERVATION_BYTES;
    enum page_use use = !anonymous ? PAGES_OTHER : reservation ? PAGES_RESERVED : use_of(protection);
    if (anonymous && reservation && use_of(protection) == PAGES_COUNTED) warn_of_reservation(size);
    record_pages(RECORD_MAP, 0, address, size, use, use == PAGES_COUNTED ? caller : NULL);
    return address;
}

void *hook_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset,
                struct registers caller) {
    return mapped(NEXT(mmap)(address, size, protection, flags, fd, offset), size, protection, flags, &caller);
}

void *hook_mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset,
                  struct registers caller) {
    return mapped(NEXT(mmap64)(address, size, protection, flags, fd, offset), size, protection, flags,
                  &caller);
}

EXPORT int munmap(void *address, size_t size) {
    if (!counts(RETURN_ADDRESS())) return NEXT(munmap)(address, size);
    python_before_unmap();
    uint64_t ticks = recorder_ticks();
    int result = NEXT(munmap)(address, size);
    if (result) return result;
    record_pages(RECORD_MAP, ticks, address, size, PAGES_OTHER, NULL);
    mappings_removed((uint64_t)address, size);
    return 0;
}

/* Like realloc, this is a release at its start and an allocation at its end. */
void *hook_mremap(void *old, size_t old_size, size_t size, int flags, void *target, struct registers caller) {
    if (!counts(caller.slot[REGISTER_PC])) return NEXT(mremap)(old, old_size, size, flags, target);
    uint64_t ticks = recorder_ticks();
    void *address = NEXT(mremap)(old, old_size, size, flags, target);
    if (address == MAP_FAILED) return address;
    record_pages(RECORD_REMAP_FROM, ticks, old, flags & MREMAP_DONTUNMAP ? 0 : old_size, 0, NULL);
    record_pages(RECORD_REMAP_TO, 0, address, size, 0, &caller);
    if (code_map_overlaps((uint64_t)old, old_size)) mappings_scan();
    return address;
}

static int protected(int result, void *address, size_t size, int protection, const struct registers *caller) {
    if (result || !counts(caller->slot[REGISTER_PC])) return result;
    /* JIT compilers switch the same pages back and forth, which needs no new scan. */
    if ((protection & PROT_EXEC) && code_map_add((uint64_t)address, size)) mappings_scan();
    /* Pages that were writable already must stay counted, so a call that is left out makes no record. */
    enum page_use use = use_of(protection);
    if (use == PAGES_COUNTED || !is_read_write(protection))
        record_pages(RECORD_PROTECT, 0, address, size, use, use == PAGES_COUNTED ? caller : NULL);
    return 0;
}

int hook_mprotect(void *address, size_t size, int protection, struct registers caller) {
    return protected(NEXT(mprotect)(address, size, protection), address, size, protection, &caller);
}

int hook_pkey_mprotect(void *address, size_t size, int protection, int key, struct registers caller) {
    return protected(NEXT(pkey_mprotect)(address, size, protection, key), address, size, protection, &caller);
}

/* The break counts only as a trace of an allocator whose blocks are not seen, as tcmalloc grows it. */
static void *moved_break(void *old, intptr_t change, const struct registers *caller) {
    if (!allocator_libraries.bypass_hooks || old == (void *)-1 || !change ||
        !counts(caller->slot[REGISTER_PC]))
        return old;
    enum page_use use = change < 0 ? PAGES_OTHER : use_of(PROT_READ | PROT_WRITE);
    uint64_t size = change < 0 ? -(uint64_t)change : (uint64_t)change;
    mappings_catch_up();
    record_event((struct event){0, (uint64_t)old - (change < 0 ? size : 0), size, use, RECORD_MAP},
                 use == PAGES_COUNTED ? caller : NULL);
    return old;
}

void *hook_sbrk(intptr_t change, struct registers caller) {
    return moved_break(NEXT(sbrk)(change), change, &caller);
}

void *hook___sbrk(intptr_t change, struct registers caller) {
    return moved_break(((__typeof__(&sbrk))next_function(HOOK___sbrk))(change), change, &caller);
}
