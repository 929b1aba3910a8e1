/*
 * Which frame a stack is charged to: the one that its reader can best act on. That is a script's frame before
 * a native one; of those, the user's before a library's before the runtime's; and of those, the innermost.
 * A wrapper, and whatever an allocator calls, comes after all of these.
 */
#pragma once

#include "symbolizer/analysis/result.h"

/* Stands in for the stack of an allocation that has none. */
extern const struct frame no_stack_frame;

/* By the numbers of a `struct blame`. */
const struct frame *frame_numbered(const struct result *result, uint32_t number);

/* The frame that a site is charged to. */
static inline const struct frame *site_place(const struct result *result, const struct site *site) {
    return frame_numbered(result, result->blames[site->node].site);
}

/* A line whose code is in several modules gets a frame that names none of them, to be its place. */
void add_shared_places(struct result *result);

/* Fills in the result's `blames`. Call it again after adding nodes. */
void blame_nodes(struct result *result);
