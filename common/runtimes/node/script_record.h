/*
 * What the preload says of a script that V8 compiled, and what the symbolizer reads back. It is text, cut
 * into as many METADATA_SCRIPT as it needs. Each line opens with a key, and a reader skips keys that it does
 * not know.
 */
#pragma once

#include <stdint.h>

/*
 * The script's length in UTF-16 units, then its line, from 0, at each sampled offset. They tell whether V8
 * compiled the file that has the script's name, or what a loader made of it.
 */
#define SCRIPT_KEY_LINES "lines "
/* Its `sourceMappingURL`, unless that is a data: URL. */
#define SCRIPT_KEY_LINK "link "
/* The map from a data: URL, after `source_map_strip`. */
#define SCRIPT_KEY_MAP "map "
/* V8's name for its first code. It comes last, and runs to the end, since it can hold newlines. */
#define SCRIPT_KEY_CODE "code "

enum { SCRIPT_SAMPLES = 32 };

/* The first sample is at the script's start, and the last at its end. */
static inline uint32_t script_sample_offset(uint32_t length, unsigned sample) {
    return (uint32_t)((uint64_t)length * sample / (SCRIPT_SAMPLES - 1));
}

/* The name under which the preload announces the runtime. */
#define RUNTIME_V8 "V8"
