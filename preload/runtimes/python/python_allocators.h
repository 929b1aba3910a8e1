/*
 * Stands in front of Python's allocators, as tracemalloc does. Unlike PYTHONMALLOC=malloc this works in
 * free-threaded builds, and changes nothing for child processes.
 */
#pragma once

/* Call with the GIL, before tracemalloc can have started: when that stops, it removes whatever came after it.
 */
void python_allocators_wrap(void);
void python_allocators_unwrap(void);
