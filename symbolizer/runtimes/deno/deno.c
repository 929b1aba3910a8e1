/* Deno is only recognised, so that its reports do not mislead. It exports nothing of its own, so its file's
 * name must do. */
#include "symbolizer/runtimes/runtime.h"

static const char *caveat(const struct profile_process *process) {
    if (!process_has_file(process, STRINGS("deno"))) return NULL;
    return "Deno's JS functions are unnamed, and its JS objects show only as mapped memory. Run the program "
           "with Node, or take a heap snapshot through `deno run --inspect`.";
}

const struct runtime deno_runtime = {.caveat = caveat};
