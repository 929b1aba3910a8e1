/*
 * Corrects the lines of functions that come from a code cache.
 *
 * Each interpreted function has a copy of the interpreter's entry, and its frames are named after that copy.
 * For a cached script, V8 12 to 14 announce all the copies with offsets in the place of the line and the
 * column. Then they announce the functions' bytecode in the same order, with the right ones. Thread-safe.
 */
#pragma once

#include "preload/runtimes/node/v8_api.h"

enum { V8_MISPLACES_CACHED_CODE = 12 };

/* Give it each event that adds code of a script. */
void v8_cached_code_see(const struct v8_code_event *event);
