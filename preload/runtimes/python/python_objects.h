/*
 * Wraps Python's own allocators, as tracemalloc does. Unlike PYTHONMALLOC=malloc this works in free-threaded
 * builds, and changes nothing for child processes.
 */
#pragma once

#include <stddef.h>

/* Records blocks of at least `smallest` bytes. Call with the GIL. */
void python_objects_track(size_t smallest);
