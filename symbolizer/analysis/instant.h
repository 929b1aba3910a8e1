/* A moment of a run, as `--at` names it. */
#pragma once

#include "symbolizer/profile/profile.h"

struct instant {
    enum { INSTANT_NONE, INSTANT_AFTER_START, INSTANT_BEFORE_END } kind;
    uint64_t ns;
};

/* `end`, a time such as `1.5s`, or one that counts back from the end, such as `-30s`. */
bool instant_parse(const char *text, struct instant *out);
/*
 * The end is when the program began to exit, or its last moment if it was killed. The program is the process
 * with that pid, or for 0 the one with the highest RSS, since the first is often only a launcher.
 */
uint64_t instant_ticks(struct instant instant, const struct profile *profile, uint32_t pid);
/* The time since the start that lies `ns` before the end, or before now if the program still runs. */
uint64_t instant_ns_before_end(uint64_t ns, const struct profile *profile, uint32_t pid);
