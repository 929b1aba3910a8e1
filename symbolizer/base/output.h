/* Writes an output to stdout or to a file. A file is replaced only by a whole new one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* `path` may be `-`. */
bool output_write(const char *path, bool is_private, void (*write)(const void *data, FILE *out),
                  const void *data, GError **error);
