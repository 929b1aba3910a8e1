/* What `memtrack-symbolize` does, for it and for the functions of symbolizer.h. */
#pragma once

#include "symbolizer/analysis/analyse.h"
#include "symbolizer/report/report.h"
#include "symbolizer/symbolizer.h"

struct symbolize_request {
    const char *folder;
    const char *run; /* NULL: the newest */
    struct module_search search;
    struct analysis_options analysis;
};

/* Opens the run, once its collector has finished. `warnings` gets what concerns the other runs. */
struct profile *symbolize_open(const struct symbolize_request *request, GPtrArray *warnings, GError **error);

struct result *symbolize(const struct symbolize_request *request, GError **error);

/* `path` may be `-`. A file is replaced only by a whole new one. */
bool symbolize_write(const struct result *result, const struct report_format *format,
                     const struct report_options *options, const char *path, GError **error);

/* Writes the pictures into the profile, and the summary, which says where they are, to `summary`. */
void symbolize_default_output(const struct result *result, struct report_options options, FILE *summary);
