/* Frames and estimates in the form that people read, the same in every report. */
#pragma once

#include "base/figures.h"
#include "symbolizer/analysis/blame.h"

/* The function's name, shortened if it is native. Not escaped; the caller frees it. */
char *display_name(const struct frame *frame);

/*
 * A file's path from the working directory if it lies there, else from its package or the top of its project.
 * It points into `file`.
 */
const char *display_path(const char *file);

/* The path from the working directory, if it lies there, or else all of it. */
const char *display_below_here(const char *path);

/* `name (file:line)`, or as much of it as is known. Not escaped; the caller frees it. */
char *display_place(const struct frame *frame);
/* Only what is in the brackets, or NULL. */
char *display_location(const struct frame *frame);

/* A sentence that says the figures are estimates, or NULL if they are exact. The caller frees it. */
char *display_estimate(const struct result *result);
/* A new sentence on why a runtime ended the program, or NULL. */
char *display_ending(const struct result *result);
