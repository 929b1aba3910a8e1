/* Frames and estimates in the form that people read, the same in every report. */
#pragma once

#include "base/figures.h"
#include "symbolizer/analysis/blame.h"

/* The function's name, shortened if it is native. Not escaped; the caller frees it. */
char *display_name(const struct frame *frame);

/* A sentence that says the figures are estimates, or NULL if they are exact. The caller frees it. */
char *display_estimate(const struct result *result);
/* A new sentence on why a runtime ended the program, or NULL. */
char *display_ending(const struct result *result);
