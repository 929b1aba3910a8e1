/* The function that each hook passes its call on to: the next definition after this library's. */
#pragma once

#include "preload/base.h"

enum hook {
#define PLAIN(name) HOOK_##name,
#include "preload/hooks/list.h"
    HOOK_COUNT
};

extern const char *const hook_names[HOOK_COUNT];
/* NULL where no object that was loaded at start-up has one. */
extern HIDDEN void *next_functions[HOOK_COUNT];

void *next_resolve(enum hook hook);

INLINE void *next_function(enum hook hook) {
    return likely(next_functions[hook]) ? next_functions[hook] : next_resolve(hook);
}

#define NEXT(name) ((__typeof__(&(name)))next_function(HOOK_##name))
