/* How a Node process ends: when its tear-down began, and whether its heap ran out of memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call on the main thread, once V8's flags have been found. */
void node_exit_watch(void *isolate);

/* Call before main. */
void node_exit_find(void);

/*
 * For a full collection outside JS. Returns whether this is the main thread and its event loop is empty. The
 * collection then frees the script's variables, and belongs to the exit unless more work follows.
 */
bool node_exit_note_if_idle(void);
void node_exit_note_work(void);

/* The ticks of such a collection, else of the main thread's last call into JS, or 0. The tear-down makes
 * none. */
uint64_t node_exit_began(void);
