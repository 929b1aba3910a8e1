/*
 * The places in the code with the most of a metric. A stack is charged to the one frame that its reader can
 * best act on: a script's frame before a native one; of those, the user's before a library's before the
 * runtime's; and of those, the innermost.
 */
#pragma once

#include "symbolizer/analysis/result.h"

/* The frames belong to the result. */
struct top_site {
    const struct frame *frame;
    uint64_t value;

    /* The native function under `frame` that allocated the most, or NULL if there is none. */
    const struct frame *allocator;
    uint64_t allocator_value;
    bool is_estimate;
};

/* At most `limit` of `struct top_site`, the largest first, none of them zero. */
GArray *top_sites(const struct result *result, enum metric metric, guint limit);

/* The same for all the remainders, which are no sites. */
GArray *top_remainders(const struct result *result, enum metric metric);

/* For each node, the index plus one of the frame that its stack is charged to, or 0. The caller frees it. */
uint32_t *charged_frames(const struct result *result);
