/*
 * The hooks for the functions of entry_list.h. They are not exported: programs test whether `sdallocx` and
 * the like exist, and must get the same answer with memtrack. allocators.c binds them where they do.
 */
#pragma once

#include "preload/base.h"

enum entry {
#define ENTRY(name, kind, roles) ENTRY_##name,
#include "preload/hooks/entry_list.h"
#undef ENTRY
    ENTRY_COUNT
};

/* ENTRY_COUNT if there is none of that name. */
enum entry entry_named(const char *name);
const char *entry_name(enum entry entry);
void *entry_stub(enum entry entry);

/* The allocator's functions, or NULL. Set one before its stub can be called. */
extern HIDDEN void *entry_targets[ENTRY_COUNT];
