/* Bun is only recognised, so that its reports do not mislead. */
#include "symbolizer/runtimes/runtime.h"

static const char *caveat(const struct profile_process *process) {
    if (!process_runtime(process, "Bun")) return NULL;
    return "Bun's JS functions, and most of its blocks, are not seen: its own allocators show only as mapped "
           "memory or in RSS. Run the program with Node, or use `bun --heap-prof` for its objects.";
}

const struct runtime bun_runtime = {.caveat = caveat};
