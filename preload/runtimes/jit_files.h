/*
 * Perf maps and jitdumps. Those that memtrack switched on are written straight into the profile. Those that
 * the user switched on stay where the runtime puts them, and are noted so that they can be harvested.
 */
#pragma once

#include <stdbool.h>

/* A runtime can need a log file as soon as any code is logged. Opening this name gives one that nobody sees.
 */
#define DISCARDED_LOG_NAME "memtrack-discarded.log"

struct jit_diversions {
    bool perf_map_stream; /* a map opened with fopen */
    bool perf_map;        /* a map opened with open */
    bool jitdump, log;
};

extern struct jit_diversions jit_diversions;

/* Returns a descriptor to use in place of the file that the program is about to create, or -1. */
int jit_file_divert(const char *path, bool as_stream);
void jit_file_opened(const char *path, int fd);
