/* The whole way from an open profile to a result. */
#pragma once

#include "symbolizer/analysis/result.h"
#include "symbolizer/unwind/walker.h"

/* A zeroed one asks for everything. */
struct analysis_options {
    bool without_memory[MEMORY_KIND_COUNT];
    uint32_t pid;
    const char *thread; /* a tid or a name */
    const char *region;
    uint64_t from_ns, to_ns; /* since the start of the run */
    bool all_frames, with_history;
    char **search_paths; /* for source maps */
    struct walker_options walker;
    void (*progress)(const char *stage, double fraction);
};

struct result *analyse(struct profile *profile, struct module_store *store,
                       const struct analysis_options *options, GError **error);
