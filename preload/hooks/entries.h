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

/* Whether it can free a block, if only by resizing it. */
bool entry_frees(enum entry entry);
bool entry_may_throw(enum entry entry);

/* The hook of a function whose start was patched. Its sixth argument is one of these. */
struct patched_entry {
    enum entry entry;
    void *original;
    const void *visit_heap;
    bool skips_quick_paths; /* its allocator does */
};
HIDDEN void entry_patched(void);
/* The hook of do_rallocx, which can have six arguments of its own. So only one can be patched in a process.
 */
HIDDEN void entry_patched_wide(void);
extern HIDDEN const struct patched_entry *wide_patched_entry;
bool entry_can_be_patched(enum entry entry);

/* The allocator's functions, or NULL. Set one before its stub can be called. */
extern HIDDEN void *entry_targets[ENTRY_COUNT];
