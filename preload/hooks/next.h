/* How a hook passes its call on. The first hook to be called installs them all. */
#pragma once

#include "preload/hooks/install.h"
#include "preload/hooks/table.h"

INLINE void *next_function(enum hook hook) {
    if (unlikely(!next_functions[hook])) hooks_install();
    return next_functions[hook];
}

#define NEXT(name) ((__typeof__(&(name)))next_function(HOOK_##name))
