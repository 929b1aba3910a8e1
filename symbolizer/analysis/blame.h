/*
 * Which frame a stack is charged to: the one that its reader can best act on. That is a script's frame before
 * a native one; of those, the user's before a library's before the runtime's; and of those, the innermost.
 * A wrapper, and whatever an allocator calls, comes after all of these.
 */
#pragma once

#include "symbolizer/analysis/result.h"

/* Stands in for the stack of an allocation that has none. */
extern const struct frame no_stack_frame;

/* Frames are numbered from one here, and 0 is none. */
struct blame {
    uint32_t site;
    uint32_t allocator; /* the native function below it that allocated */
};

const struct frame *frame_numbered(const struct result *result, uint32_t number);

/* A line whose code is in several modules gets a frame that names none of them, to be its place. */
void add_shared_places(struct result *result);

/* Both give one for each node, and the caller frees them. The second has only the sites. */
struct blame *charge_nodes(const struct result *result);
uint32_t *charged_frames(const struct result *result);
