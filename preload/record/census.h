/*
 * The run in which `memtrack bench` measures the most objects live at once. A census is a forced full
 * collection, so what survives it holds no garbage. This file paces the censuses and the sampling of one
 * thread's heap: both follow the bytes that are live in the present span, which is the whole run or the
 * latest region, so that a small benchmark is measured as finely as a large one.
 *
 * The sampling interval varies, so an object is recorded with the bytes that it stands for as its size, in a
 * process that states an interval of CENSUS_SAMPLE_BYTES.
 */
#pragma once

#include "preload/base.h"

enum { CENSUS_SAMPLE_BYTES = 1 };

/* The runtime keeps this with a sampled object until its death. */
struct census_entry {
    uint64_t bytes; /* 0: do not record it */
    uint32_t span;
};

bool census_is_on(void);
/* Nothing counts on a thread before this: a runtime's own start would only dilute a change in the program. */
void census_begin_program(void);
/* For any thread. */
void census_begin_region(const char *name);

/* The bytes to the next sample. */
int64_t census_draw_interval(void);
struct census_entry census_add(size_t size);
void census_remove(struct census_entry entry);

/*
 * Call after `census_add` for a runtime that frees an object as soon as it is not needed. That takes no
 * censuses and reports no deaths, so its sampling follows the bytes that were made in the span.
 */
void census_do_without(void);

/* True once for each census. The runtime then collects as soon as it can, and calls `census_taken`. */
bool census_falls_due(void);
/* Also call before the heap's first sample. */
void census_taken(void);
