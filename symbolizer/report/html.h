/* The interactive report: one page that holds its data, script and style. */
#pragma once

#include "symbolizer/report/report.h"

void report_html(const struct result *result, const struct report_options *options, FILE *out);
