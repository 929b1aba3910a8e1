/* The page's data. Its layout is described where it is read, in assets/report_data.mjs. */
#pragma once

#include "symbolizer/report/formats.h"

/* JSON without a `<`, which could end the script element or open a comment in it. */
void html_write_data(const struct result *result, const struct report_options *options, FILE *out);
