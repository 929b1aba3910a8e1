/* The form in which a finished run keeps its perf maps and jitdumps: one zstd frame, without what memtrack
 * never reads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Reads `from` once, and holds little of it in memory. The result reads as the original does, damage
 * included. */
bool jit_file_compact(int from, bool is_jitdump, int to);

/* NULL if it is damaged, or larger than `limit`. */
GBytes *jit_file_expand(GBytes *compact, size_t limit);
