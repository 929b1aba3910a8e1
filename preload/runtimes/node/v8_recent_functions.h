/*
 * When a script has run to its end, nothing refers to its variables any more, and the snapshot's collection
 * would free all that the user asks about. So the functions that made the last samples are remembered weakly,
 * and are held for the scan at exit. Each leads to its file's variables. Call these on the isolate's thread.
 */
#pragma once

#include <stdbool.h>

#include "common/registers.h"

/* Call before main. */
void v8_recent_functions_find(void);

/* For a sampled object's birth. `make_handle` gives a strong global handle. */
void v8_recent_functions_note(void *isolate, const struct registers *caller,
                              void *(*make_handle)(void *isolate, uint64_t value));
/* Whether a callback of V8's has interrupted any JS function. */
bool v8_recent_functions_any_runs(const struct registers *caller);
void v8_recent_functions_hold(void);
bool v8_recent_functions_holds(uint64_t address);
