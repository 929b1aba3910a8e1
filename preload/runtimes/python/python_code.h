/*
 * The name and the line of a running frame. Reading them from its code object is slow, so they are kept in a
 * cache of a fixed size that all threads share. Nothing is kept for a code object that has gone.
 */
#pragma once

#include "common/text.h"
#include "preload/record/script_frames.h"
#include "preload/runtimes/python/python_api.h"

/* Call before Python runs. Returns false if code objects are not as expected. */
bool python_code_start(void);

/*
 * Fills in the name and the line, and needs no GIL. Returns false for a frame that is still being set up, or
 * that is the interpreter's own: Python's tracebacks leave those out too.
 */
bool python_code_describe(struct writer *writer, void *frame, void *code, struct script_frame *out);

/* Adds a string object as UTF-8. The bytes of a file name that were no UTF-8 come back. */
void python_add_string(struct text *text, void *string);
