/* Finds the line that has grown the most from one result to another, though an edit may have moved the lines.
 */
#pragma once

#include "runner/results/results.h"

struct grown_line {
    const struct heavy_line *line; /* one of the head's; NULL if none accounts for much of the growth */
    uint64_t change;
};

/* Among the lines of a function, or for NULL of all. `base` may be NULL. */
struct grown_line grown_line(const struct benchmark *base, const struct benchmark *head,
                             enum gated_figure figure, const char *function, uint64_t growth);
