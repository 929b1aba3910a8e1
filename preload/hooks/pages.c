/* The hooks for mapped memory. The symbolizer works out which pages each call changes. */
#include <sys/auxv.h>
#include <sys/shm.h>
#include <unistd.h>

#include "preload/arch/stubs.h"
#include "preload/hooks/linked_allocators.h"
#include "preload/hooks/next.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/module_files.h"
#include "preload/process/sandbox.h"
#include "preload/process/symbols.h"
#include "preload/record/backing.h"
#include "preload/record/mappings.h"
#include "preload/record/residency.h"
#include "preload/record/start.h"
#include "preload/runtimes/runtimes.h"
#include "preload/stack/code_map.h"

/* A MAP_NORESERVE range this large is address space that an allocator hands out later, not memory in use. */
#define RESERVATION_BYTES (UINT64_C(256) << 20)
/* jemalloc begins with pieces of this size. A runtime can map its heap with that flag too, but asks for an
 * address. */
#define POOL_BYTES (UINT64_C(2) << 20)

static uint64_t whole_pages(size_t size) {
    uint64_t page = getauxval(AT_PAGESZ);
    return (size + page - 1) & -page;
}

static bool is_writable_data(int protection) { return (protection & (PROT_WRITE | PROT_EXEC)) == PROT_WRITE; }

static bool counts(uint64_t caller) { return recording() && !in_allocator_library(caller); }

static enum page_use use_of(int protection) {
    return is_writable_data(protection) && !current_thread.in_allocator && !is_paused() ? PAGES_COUNTED
                                                                                        : PAGES_RESERVED;
}

static void record_pages(enum record_type type, uint64_t ticks, const void *address, size_t size,
                         uint64_t use, const struct registers *caller) {
    if (caller) mappings_catch_up();
    record_event((struct event){ticks, (uint64_t)address, whole_pages(size), use, type}, caller);
}

/* Nothing tells which of these pages are in use, so the figures would be quietly too low. */
static COLD void warn_of_reservation(size_t size, uint64_t caller) {
    static atomic_bool warned;
    if (atomic_exchange(&warned, true)) return;
    char buffer[24];
    struct text mebibytes = text_over(buffer, sizeof buffer);
    text_add_number(&mebibytes, size >> 20, 10);
    mappings_catch_up();
    bool locked = mappings_lock();
    const struct link_map *mapper = loaded_object_at(caller);
    if (!mapper) mapper = loaded_objects();
    const char *advice = " If the code is yours, keep its symbols, or report its blocks with memtrack.h.";
    if (module_file_is_in_package(mapper->l_name)) advice = "";
    if (text_after(object_file_name(mapper), "libarrow."))
        advice = " Set ARROW_DEFAULT_MEMORY_POOL=system to see them.";
    record_warning(
        object_file_name(mapper), " mapped ", buffer,
        " MiB with MAP_NORESERVE, as an allocator that is linked into it does. Its blocks are not seen, ",
        "so that memory shows only in `resident`, as an estimate.", advice);
    if (locked) mappings_unlock();
}

static enum page_use use_of_mapping(const void *hint, size_t size, int protection, int flags,
                                    uint64_t caller) {
    if (current_thread.in_allocator || in_allocator_library(caller)) return PAGES_FOR_BLOCKS;
    enum page_use use = use_of(protection);
    if (use != PAGES_COUNTED || !(flags & MAP_NORESERVE)) return use;
    /* That is its start, outside any hooked call. */
    if (size <= POOL_BYTES && in_linked_allocator(caller)) return PAGES_FOR_BLOCKS;
    if (size < RESERVATION_BYTES) return size >= POOL_BYTES && !hint ? PAGES_POOL : use;
    if (runtimes_explain_reservation(caller)) return PAGES_FOR_BLOCKS;
    warn_of_reservation(size, caller);
    return PAGES_UNSEEN;
}

static void record_mapping(void *address, size_t size, enum page_use use, uint64_t object, uint64_t offset,
                           const struct registers *caller) {
    if (object) record_event((struct event){.type = RECORD_SHARE, .address = object, .size = offset}, NULL);
    if (object && use > PAGES_COUNTED) use = pages_are_counted(use) ? PAGES_COUNTED : PAGES_RESERVED;
    record_pages(object ? RECORD_MAP_SHARED : RECORD_MAP, 0, address, size, use,
                 pages_have_stack(use) ? caller : NULL);
}

static void *call_mmap(enum hook hook, void *hint, size_t size, int protection, int flags, int fd,
                       off_t offset, const struct registers *caller) {
    void *address = ((__typeof__(&mmap))next_function(hook))(hint, size, protection, flags, fd, offset);
    if (address == MAP_FAILED || !recording()) return address;

    if (protection & PROT_EXEC) code_map_add((uint64_t)address, size);
    if ((protection & PROT_EXEC) && !(flags & MAP_ANONYMOUS))
        mappings_scan();
    else if (flags & MAP_FIXED)
        mappings_removed((uint64_t)address, size);

    struct backing backing = backing_of_mapping(flags, fd);
    enum page_use use = backing.is_memory
                            ? use_of_mapping(hint, size, protection, flags, caller->slot[REGISTER_PC])
                            : PAGES_OTHER;
    if (pages_have_stack(use))
        linked_allocators_note_mapping((struct range){(uint64_t)address, whole_pages(size)},
                                       caller->slot[REGISTER_PC]);
    if (use >= PAGES_UNSEEN) residency_note_unseen(address, size);
    record_mapping(address, size, use, backing.object, (uint64_t)offset, caller);
    return address;
}

CAPTURING(mmap, 6);
void *hook_mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset,
                struct registers caller) {
    return call_mmap(HOOK_mmap, hint, size, protection, flags, fd, offset, &caller);
}

CAPTURING(mmap64, 6);
void *hook_mmap64(void *hint, size_t size, int protection, int flags, int fd, off_t offset,
                  struct registers caller) {
    return call_mmap(HOOK_mmap64, hint, size, protection, flags, fd, offset, &caller);
}

CAPTURING(shmat, 3);
void *hook_shmat(int id, const void *hint, int flags, struct registers caller) {
    void *address = NEXT(shmat)(id, hint, flags);
    if (address == MAP_FAILED || !counts(caller.slot[REGISTER_PC])) return address;
    struct shmid_ds segment = {0};
    sandbox_check();
    if (SYS_CALL(SYS_shmctl, id, IPC_STAT, &segment))
        record_warning("The size of a System V segment could not be read, so it is not counted.");
    int protection = (flags & SHM_RDONLY ? PROT_READ : PROT_WRITE) | (flags & SHM_EXEC ? PROT_EXEC : 0);
    record_mapping(address, segment.shm_segsz, use_of(protection), backing_of_segment(id).object, 0, &caller);
    return address;
}

EXPORT int shmdt(const void *address) {
    uint64_t ticks = counts(RETURN_ADDRESS()) ? recorder_stamp() : 0;
    int result = NEXT(shmdt)(address);
    if (!result && ticks) record_pages(RECORD_DETACH, ticks, address, 0, 0, NULL);
    return result;
}

EXPORT int munmap(void *address, size_t size) {
    if (!recording()) return NEXT(munmap)(address, size);
    runtimes_before_unmap();
    uint64_t ticks = recorder_stamp();
    int result = NEXT(munmap)(address, size);
    if (result) return result;
    record_pages(RECORD_MAP, ticks, address, size, PAGES_OTHER, NULL);
    mappings_removed((uint64_t)address, size);
    return 0;
}

/* Like realloc, this is a release at its start and an allocation at its end. */
CAPTURING(mremap, 5);
void *hook_mremap(void *old, size_t old_size, size_t size, int flags, void *target, struct registers caller) {
    if (!counts(caller.slot[REGISTER_PC])) return NEXT(mremap)(old, old_size, size, flags, target);
    uint64_t ticks = recorder_stamp();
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
    if (use == PAGES_COUNTED || !is_writable_data(protection))
        record_pages(RECORD_PROTECT, 0, address, size, use, use == PAGES_COUNTED ? caller : NULL);
    return 0;
}

CAPTURING(mprotect, 3);
int hook_mprotect(void *address, size_t size, int protection, struct registers caller) {
    return protected(NEXT(mprotect)(address, size, protection), address, size, protection, &caller);
}

CAPTURING(pkey_mprotect, 4);
int hook_pkey_mprotect(void *address, size_t size, int protection, int key, struct registers caller) {
    int (*next)(void *, size_t, int, int) = next_function(HOOK_pkey_mprotect);
    return protected(next(address, size, protection, key), address, size, protection, &caller);
}

/* libc's malloc moves the break without these hooks. */
static void moved_break(uint64_t old, uint64_t new, const struct registers *caller) {
    if (old == new || !counts(caller->slot[REGISTER_PC])) return;
    enum page_use use = new < old ? PAGES_OTHER : use_of(PROT_WRITE);
    mappings_catch_up();
    record_event((struct event){0, new < old ? new : old, new < old ? old - new : new - old, use, RECORD_MAP},
                 use == PAGES_COUNTED ? caller : NULL);
}

static void *call_sbrk(enum hook hook, intptr_t change, const struct registers *caller) {
    void *old = ((__typeof__(&sbrk))next_function(hook))(change);
    if (old != MAP_FAILED) moved_break((uint64_t)old, (uint64_t)old + (uint64_t)change, caller);
    return old;
}

CAPTURING(sbrk, 1);
void *hook_sbrk(intptr_t change, struct registers caller) { return call_sbrk(HOOK_sbrk, change, &caller); }
CAPTURING(__sbrk, 1);
void *hook___sbrk(intptr_t change, struct registers caller) {
    return call_sbrk(HOOK___sbrk, change, &caller);
}

CAPTURING(brk, 1);
int hook_brk(void *end, struct registers caller) {
    void *old = NEXT(sbrk)(0);
    int result = NEXT(brk)(end);
    if (!result) moved_break((uint64_t)old, (uint64_t)NEXT(sbrk)(0), &caller);
    return result;
}
