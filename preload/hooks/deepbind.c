/*
 * A library opened with RTLD_DEEPBIND looks in its own dependencies first, finds libc's malloc, and would
 * bypass the hooks. So before the first such dlopen, libc's symbol table is made to name the hooks. That is
 * only right where the hooks lead straight to libc, as the library's calls would have.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "preload/arch/stubs.h"
#include "preload/hooks/next.h"
#include "preload/process/allocator_libraries.h"
#include "preload/process/rebind.h"
#include "preload/record/mappings.h"
#include "preload/record/start.h"

#if ON_MUSL
enum { DEEP_BINDING = 0 };
#else
enum { DEEP_BINDING = RTLD_DEEPBIND };
#endif

static void redirect_libc(void) {
    const struct link_map *own = own_object(), *libc = libc_object();
    bool complete = !in_allocator_library((uint64_t)NEXT(malloc));
    for (size_t i = 0; i <= HOOK_munmap; i++) {
        struct symbol real = symbol_in(libc, hook_names[i]);
        if (real.object && symbol_address(real) == next_function(i))
            complete &= rebind_export(real, symbol_address(symbol_in(own, hook_names[i])));
    }
    if (!complete)
        record_warning("A library was opened with RTLD_DEEPBIND, and its own allocations are not seen.");
}

/* For a program without libdl that tests whether there is a dlopen, and so finds the hook. */
static void *open_nothing(void) { return NULL; }

BEFORE(dlopen);
void *before_dlopen(const char *path, int flags) {
    (void)path;
    static atomic_bool redirected;
    void *next = next_function_of_any_object(HOOK_dlopen);
    bool is_recorded = recording();
    /* The new library can get the address of one that was closed unnoticed. */
    mappings_catch_up();
    if (is_recorded && (flags & DEEP_BINDING) && !atomic_exchange(&redirected, true)) redirect_libc();
    return next ? next : (void *)open_nothing;
}
