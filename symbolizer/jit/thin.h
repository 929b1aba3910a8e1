/*
 * Reads a jitdump, and the perf map beside it, piece by piece, and keeps only the code that is needed. So the
 * memory depends on the code that is live at once, and not on all that has ever been. The records must be in
 * order of time, as one writer's are.
 */
#pragma once

#include "symbolizer/jit/compact.h"
#include "symbolizer/jit/jit_code.h"
#include "symbolizer/jit/needed_code.h"

/* `map.fd` may be negative. Returns NULL, or a static sentence about damage. */
const char *jit_code_add_thinly(struct jit_code *code, uint16_t machine, struct jit_file dump,
                                struct jit_file map, const struct needed_code *needed);
