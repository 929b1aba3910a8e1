/*
 * Keeps the profile's placements and the code map in step with the process's executable mappings.
 * /proc/self/maps is the source, so mappings that the loader does not know are found too.
 *
 * The loader maps libraries without calling any hook, but it allocates after mapping one and before running
 * its code, and frees an object's record after unmapping it. Those calls trigger a scan. They also take the
 * lock, so a record is never freed while someone here walks the loader's list.
 *
 * A malloc ahead of this library hides the loader's calls. If it passes them on, any call may be the
 * loader's. If not, the list is looked at before each mapping is recorded.
 *
 * musl's loader has an allocator of its own. It never unloads, and counts what it adds, so that count is
 * looked at before each stack is recorded.
 */
#pragma once

#include <link.h>

#include "preload/base.h"

void mappings_init(void);
/* Call at start-up if a malloc ahead of this library has been hooked. */
void mappings_see_loader(void);
void mappings_scan(void);
/* The next scan records every placement again. */
void mappings_forget(void);
/* Call when the loader calls the allocator, and before passing on its `free`. */
void mappings_check_loader(void);
/* Looks for changes that such a malloc, or musl, has hidden. */
void mappings_catch_up(void);
/* Call when a range has been unmapped or replaced. */
void mappings_removed(uint64_t start, uint64_t size);

/* Fails in a signal handler whose thread holds the lock already. */
bool mappings_lock(void);
void mappings_unlock(void);

/* Counts the changes to the loader's list. */
extern _Atomic uint32_t mappings_loader_changes;

/* If set, it gets each object that dlopen has mapped and not yet relocated. The lock is held. */
extern void (*mappings_on_loading)(const struct link_map *object);

/* Returns whether another thread was scanning at the fork. */
bool mappings_after_fork(void);
