/* The form in which a finished run keeps its perf maps and jitdumps: one zstd frame, without what memtrack
 * never reads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Reads `from` once, and holds little of it in memory. The result reads as the original does, damage
 * included. */
bool jit_file_compact(int from, bool is_jitdump, int to);

struct jit_file {
    int fd;
    bool is_compact;
};

/*
 * Gives `take` the bytes piece by piece. What it returns is used up, and the rest comes again with more
 * behind it. It ends early if nothing of a very large piece is used. Returns false if the file cannot be
 * read, or fails its checksum.
 */
bool jit_file_read(struct jit_file file, size_t (*take)(const uint8_t *data, size_t size, void *context),
                   void *context);

/* NULL if that fails, or if there is more than `limit`. */
GBytes *jit_file_read_whole(struct jit_file file, size_t limit);
