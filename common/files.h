/* Whole-file operations over bare system calls. None leaves a descriptor open or raises SIGXFSZ. */
#pragma once

#include <stddef.h>

/* Reads the start of a file as a string, and returns its length: 0 on any failure. */
size_t file_read_text(const char *path, char *buffer, size_t capacity);

/* Appends all of `data` or none of it to a file that has one writer. Returns 0 or -errno. */
int file_append(const char *path, const void *data, size_t size);
