/* Formats that other tools read. See docs/exports.md. */
#pragma once

#include "symbolizer/report/report.h"

void report_pprof(const struct result *result, const struct report_options *options, FILE *out);
void report_speedscope(const struct result *result, const struct report_options *options, FILE *out);

/* Needs the history. */
void report_massif(const struct result *result, const struct report_options *options, FILE *out);
