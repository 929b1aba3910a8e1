/* The one error convention: a GError whose message names the file, the cause and what to do about it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* For a wrong call, or nothing readable. */
enum { EXIT_ERROR = 2 };

/* Sets the error and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints `program: message` as one line that is safe for a terminal. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Adds a sentence to a list of warnings, unless it is there already or the list is very long. */
void warn(GPtrArray *warnings, const char *format, ...) G_GNUC_PRINTF(2, 3);
