/* How a Node process ends: when its tear-down began, and whether its heap ran out of memory. */
#pragma once

#include <stdint.h>

/* Call on the main thread, once V8's flags have been found. */
void node_exit_watch(void *isolate);
/* The ticks of the last call into JS on the main thread, or 0. Node's tear-down makes none. */
uint64_t node_exit_last_call(void);
