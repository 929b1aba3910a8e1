/*
 * Notices that Python is finalizing. No hook tells of that before it frees the program's objects, so whatever
 * frees a block that was recorded asks here first. Safe on any thread.
 */
#pragma once

#include <stdint.h>

/*
 * Python's first full collection at exit can take long and free nothing. Before that it removes its signal
 * handlers, if it has any, and this makes that a notice too. Call it before Python runs.
 */
void python_exit_watch(void);

/* It also waits for the threads that are reading frames, which are about to go. */
void python_exit_notice(void);

/* The ticks at which it began, or 0 if it has not, or if the program has run on without Python since. */
uint64_t python_exit_began(void);
