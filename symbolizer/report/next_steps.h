/* The commands that fit what a report has found. */
#pragma once

#include "symbolizer/report/finding.h"

enum { NEXT_STEPS_MAX = 2 };

/* The commands are for a shell, and not yet safe for a terminal. */
struct next_step {
    const char *purpose;
    char *command;
};

/* At most NEXT_STEPS_MAX of `struct next_step`, which the array owns. */
GArray *next_steps(const struct result *result, const struct report_options *options,
                   const struct finding *finding);
