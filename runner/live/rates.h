/* How fast each site has grown lately, from one glance to the next. */
#pragma once

#include "symbolizer/symbolizer.h"

/* The glances of the last few seconds. It owns them. A zeroed one is empty. */
struct rates {
    GQueue glances;
};

/* Takes a glance from the time `now_ns`, and gives its sites their growth unless it is the first. */
void rates_add(struct rates *rates, struct glance *glance, uint64_t now_ns);
void rates_clear(struct rates *rates);

/* By growth or by size, the largest first. */
void rates_sort(struct glance *glance, bool by_growth);
