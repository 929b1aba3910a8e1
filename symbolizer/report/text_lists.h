/* The summary's lists of suspects, sites, roots and processes. */
#pragma once

#include "symbolizer/report/finding.h"
#include "symbolizer/report/text_layout.h"

/* Writes them as long as `rows` allows, but never fewer than a few of the leading metric's sites. */
void text_lists_write(const struct result *result, const struct report_options *options,
                      const struct finding *finding, int rows, struct screen *screen);
