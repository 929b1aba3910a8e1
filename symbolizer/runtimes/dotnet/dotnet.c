/* .NET is only recognised, so that its reports do not mislead. */
#include "symbolizer/runtimes/runtime.h"

static const char *caveat(const struct profile_process *process) {
    if (!process_has_file(process, STRINGS("libcoreclr.so"))) return NULL;
    return ".NET objects show only as mapped memory, and managed methods are named only with "
           "DOTNET_PerfMapEnabled=1. Use `dotnet-gcdump` for the objects.";
}

const struct runtime dotnet_runtime = {.caveat = caveat};
