/* Finds the line that has grown the most from one result to another, though an edit may have moved the lines.
 */
#pragma once

#include "runner/results/results.h"

/* One of the head's, or NULL if none accounts for much of `growth`. `base` may be NULL. */
const struct heavy_line *grown_line(const struct benchmark *base, const struct benchmark *head,
                                    enum gated_figure figure, uint64_t growth);
