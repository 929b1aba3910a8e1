/* The hooks' numbers and names, and the function that each passes its call on to. */
#pragma once

#include "preload/base.h"

enum hook {
#define HOOK(name) HOOK_##name,
#include "preload/hooks/list.h"
    HOOK_COUNT
};

extern const char *const hook_names[HOOK_COUNT];
/* The next definition after this library's. NULL where no object that was loaded at start-up has one. */
extern HIDDEN void *next_functions[HOOK_COUNT];
