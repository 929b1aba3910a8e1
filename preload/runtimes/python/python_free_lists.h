/*
 * Python keeps dead tuples, lists, dicts, floats and more in free lists, and makes new objects from them
 * without calling its allocator. An object would so be charged to whoever first used its memory. This keeps
 * those lists empty. Every function needs the GIL.
 */
#pragma once

#include "preload/base.h"

enum { FLOATS_CLOSED = 1000 }; /* a count at which no version adds another */

/* The counts of the two lists that some versions fill again: after a full collection, and as any dict dies.
 */
extern HIDDEN struct python_free_counts { const int *floats, *keys; } python_free_counts;

/* Returns false if some of the lists were not found. */
bool python_free_lists_start(void);
/* Lets Python use the lists again. */
void python_free_lists_stop(void);

/* Whether to call `python_free_lists_close` before an allocation. It tells only of the main interpreter. */
INLINE bool python_free_lists_are_open(void) {
    return *python_free_counts.floats < FLOATS_CLOSED || *python_free_counts.keys > 0;
}

/* For the running interpreter, or the running thread in a free-threaded build. */
void python_free_lists_close(void);
