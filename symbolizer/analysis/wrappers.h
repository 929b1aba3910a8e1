/*
 * Finds the wrappers: functions that only pass a request on to the allocator, so that their callers say more
 * about the memory than they do. Some are known by name. The others show in how the run used them.
 */
#pragma once

#include "symbolizer/analysis/result.h"

/* Sets `is_wrapper` in the result's frames. `skipped` has the user's patterns for more, or is NULL. */
void wrappers_mark(struct result *result, char **skipped);

/* Whether it is a way into an allocator, so that all that it calls belongs to the allocator. */
bool is_allocator_entry(const struct frame *frame);
