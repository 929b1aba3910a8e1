/* Writes an output to stdout or to a file. A file is replaced only by a whole new one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* `path` may be `-`. A new file's mode follows the umask. */
bool output_write(const char *path, void (*write)(const void *data, FILE *out), const void *data,
                  GError **error);
