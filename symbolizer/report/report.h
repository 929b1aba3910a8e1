/* The output formats. Each writes one result to a stream; the caller checks the stream for errors. */
#pragma once

#include "symbolizer/report/formats.h"

struct report_format {
    const char *name; /* as `--format` spells it */
    void (*write)(const struct result *result, const struct report_options *options, FILE *out);
    const char *profile_file; /* what it is called in the profile, if it is written there by default */
    bool needs_history;
};

/* Ends with an entry that has no name. */
extern const struct report_format report_formats[];

const struct report_format *report_format_find(const char *name);

/* The format that a file's ending stands for, or else text. */
const struct report_format *report_format_for_file(const char *path);

/* Writes the result's warnings, a line each, safely for a terminal. */
void report_warnings(const struct result *result, FILE *out);
