/*
 * A fuzzer's temporary folder. An input can name any path or pid, so the linker sends the symbolizer's ways
 * of opening a file through scratch.c, where all that is outside the folder does not exist.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Empties the folder and returns its path. It is removed at exit. */
const char *scratch_reset(void);

/* `name` is relative to the folder. Both create the file if it is missing. */
void scratch_write(const char *name, uint64_t offset, const void *data, size_t size);
void scratch_resize(const char *name, uint64_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
