/* The commands that fit what a report has found. */
#pragma once

#include "symbolizer/report/finding.h"

/* The commands are for a shell, and not yet safe for a terminal. */
struct next_step {
    const char *purpose;
    char *command;
};

/* An array of `struct next_step`, which owns them. The last leads to the page. */
GArray *next_steps(const struct result *result, const struct report_options *options,
                   const struct finding *finding);
