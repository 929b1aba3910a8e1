/* Go is only recognised, so that its reports do not mislead. */
#include "symbolizer/runtimes/runtime.h"

static const char *caveat(const struct profile_process *process) {
    if (!process_runtime(process, "Go")) return NULL;
    return "Go's own heap is not seen block by block: only what C code allocates is, and Go's pages are at "
           "best mapped memory. Use the heap profile of `runtime/pprof` for Go objects.";
}

const struct runtime go_runtime = {.caveat = caveat};
