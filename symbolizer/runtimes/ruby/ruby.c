/* Ruby is only recognised, so that its reports do not mislead. */
#include "symbolizer/runtimes/runtime.h"

static const char *caveat(const struct profile_process *process) {
    if (!process_runtime(process, "Ruby")) return NULL;
    return "Ruby's methods and objects are not seen: their memory is charged to the interpreter's C "
           "functions. `ObjectSpace.trace_object_allocations` finds the Ruby line.";
}

const struct runtime ruby_runtime = {.caveat = caveat};
