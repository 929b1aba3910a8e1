/* The places in the code with the most of a metric. */
#pragma once

#include "symbolizer/analysis/blame.h"

/* The frames belong to the result. */
struct top_site {
    const struct frame *frame;
    uint64_t value;
    uint64_t below_lost; /* the part of `lost` that hangs on another lost block */

    /* The native function under `frame` that allocated the most, or NULL if there is none. */
    const struct frame *allocator;
    uint64_t allocator_value;
    bool is_estimate;
};

/* At most `limit` of `struct top_site`, the largest first, none of them zero. */
GArray *top_sites(const struct result *result, enum metric metric, guint limit);

/* The same for all the remainders, which are no sites. */
GArray *top_remainders(const struct result *result, enum metric metric);
