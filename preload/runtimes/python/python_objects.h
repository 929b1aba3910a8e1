/*
 * Samples Python's small objects by bytes, in front of one of its allocators. An object that is not picked
 * costs a subtraction and a few tests, and its free a look at one bit.
 */
#pragma once

#include "preload/runtimes/python/python_api.h"

enum { PYTHON_SMALL_BYTES_MAX = 512 };

/*
 * `own_heap` says that the allocator takes larger blocks from neither malloc nor pages that count. Each of
 * those is then recorded here. Fails without memory.
 */
bool python_objects_start(bool own_heap);

/* Its context must be the `struct python_allocator` that it stands in front of. */
extern HIDDEN const struct python_allocator python_objects_sampler;

/* Has the calling thread draw its next interval afresh. */
void python_objects_redraw(void);

/* Tells the run how objects are sampled. The start does that too. */
void python_objects_announce(void);
void python_objects_stop(void);
