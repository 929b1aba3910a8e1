/*
 * Reads the interpreter's own frames whenever a stack is captured, so a Python call costs nothing. A thread
 * reads only the frames that it runs itself. Those cannot change or go away while it is inside a hook, with
 * or without the GIL, unless Python is ending.
 */
#pragma once

#include <stdbool.h>

/* Returns false if Python's insides are not as expected. */
bool python_frames_start(void);
/* No thread calls into Python for its frames after this. */
void python_frames_stop(void);

/* Call once Python is finalizing, before it frees the frames of threads that are still running. */
void python_frames_await_readers(void);
void python_frames_after_fork(void);

/* Goes through the frames of a thread that cannot run meanwhile, unless their layout is in doubt. */
void python_frames_visit(void *state, void (*visit)(void *frame, void *code, void *context), void *context);
