/*
 * A library opened with RTLD_DEEPBIND looks in its own dependencies first, finds libc's malloc, and would
 * bypass the hooks. So before the first such dlopen, libc's symbol table is made to name the hooks. That is
 * only right where the hooks lead straight to libc, as the library's calls would have.
 */
#include <dlfcn.h>
#include <sys/auxv.h>

#include "preload/hooks/next.h"
#include "preload/process/symbols.h"
#include "preload/record/recorder.h"

static bool redirect(struct symbol real, struct symbol hook) {
    uint64_t page_size = getauxval(AT_PAGESZ);
    Elf64_Addr *value = (Elf64_Addr *)&real.entry->st_value;
    uint64_t page = (uint64_t)value & -page_size;
    int protection = object_protection(real.object, (uint64_t)value);
    if (SYS_CALL(SYS_mprotect, page, page_size, protection | PROT_WRITE)) return false;
    *value = (uint64_t)symbol_address(hook) - real.object->l_addr;
    SYS_CALL(SYS_mprotect, page, page_size, protection);
    return true;
}

static void redirect_libc(void) {
    const struct link_map *own = own_object(), *libc = symbol_from(own, "gnu_get_libc_version").object;
    bool complete = !allocator_code.size;
    for (size_t i = 0; libc && i <= HOOK_munmap; i++) {
        struct symbol real = symbol_in(libc, hook_names[i]);
        if (real.object && symbol_address(real) == next_function(i))
            complete &= redirect(real, symbol_in(own, hook_names[i]));
    }
    if (!complete)
        record_warning("A library was opened with RTLD_DEEPBIND, and its own allocations are not seen.");
}

void *before_dlopen(const char *path, int flags) {
    (void)path;
    static atomic_bool redirected;
    void *next = next_function(HOOK_dlopen);
    if (recording() && (flags & RTLD_DEEPBIND) && !atomic_exchange(&redirected, true)) redirect_libc();
    return next;
}
