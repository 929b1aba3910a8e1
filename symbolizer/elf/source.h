/*
 * Bytes at offsets, from a file or from memory. A file is read and never mapped, so one that is truncated
 * meanwhile gives a failed read and no SIGBUS. Reference-counted and thread-safe.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/cursor.h"

/* Nothing larger is read or decompressed in one piece. */
#define SOURCE_READ_MAX ((uint64_t)INT32_MAX)

typedef struct source {
    int fd;        /* or -1 */
    GBytes *bytes; /* or NULL */
    uint64_t size;
    struct timespec modified;
} Source;

/* Empty for NULL. */
static inline struct cursor cursor_of_bytes(GBytes *bytes) {
    return bytes ? cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : cursor_over(NULL, 0);
}

/* Returns NULL and sets errno unless `path` is a regular file that can be read. */
struct source *source_open(const char *path);
struct source *source_of_bytes(GBytes *bytes);
struct source *source_ref(struct source *source);
void source_unref(struct source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_unref)

bool source_holds(const struct source *source, uint64_t offset, uint64_t size);
bool source_read(const struct source *source, uint64_t offset, size_t size, void *out);
/* Returns an aligned copy, or NULL. */
GBytes *source_read_bytes(const struct source *source, uint64_t offset, uint64_t size);
/* The CRC-32 of zlib, which is also that of a debuglink. */
bool source_crc32(const struct source *source, uint64_t offset, uint64_t size, uint32_t *out);
/* Whether the file was written to after it was opened. */
bool source_changed(const struct source *source);
