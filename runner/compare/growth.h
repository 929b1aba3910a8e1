/* Says which functions and call paths account for the change in a figure. It borrows from the results. */
#pragma once

#include "runner/results/results.h"

/* How much a function has grown, with all that it is charged for; or one call path to it. */
struct growth {
    const char *function;
    char **frames; /* outermost first; for a function, the path that grew most */
    guint depth;   /* the function is the last of so many frames */
    int64_t change;
};

/* Both get the few `struct growth` that grew most, the largest first. `base` may be NULL. */
void growth_find(const struct benchmark *base, const struct benchmark *head, enum gated_figure figure,
                 GArray **functions, GArray **paths);

/* The one of those functions to name first, or NULL if there is none. */
const struct growth *growth_cause(const GArray *functions);
