/* How a hook passes its call on. The first hook to be called installs them all. */
#pragma once

#include "preload/hooks/install.h"
#include "preload/hooks/table.h"

INLINE void *next_function(enum hook hook) {
    if (unlikely(!next_functions[hook])) hooks_install();
    return next_functions[hook];
}

/* Before glibc 2.34, libdl and libpthread can arrive after start-up. NULL if they have not. */
INLINE void *next_function_of_any_object(enum hook hook) {
    void *function = next_function(hook);
    return function ? function : hooks_find_late(hook_names[hook]);
}

#define NEXT(name) ((__typeof__(&(name)))next_function(HOOK_##name))
