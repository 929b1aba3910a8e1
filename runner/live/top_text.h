/* The lines of `memtrack top`, for a screen and for a file alike. The caller frees each. */
#pragma once

#include "symbolizer/symbolizer.h"

enum { TOP_HEAD_LINES = 5 };

/* The command, the two charts and the table's heading. The charts fit into `columns`. */
char **top_head(const struct glance *glance, int columns, bool by_growth);
char *top_row(const struct glance_site *site);
