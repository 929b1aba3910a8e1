/* Takes a stopped thread's registers and frames as roots, each word under the function that holds it. */
#pragma once

#include "symbolizer/scan/reach.h"

/* `top` is where its stack ends. The frames of an exit itself are left out: they lie over dead ones. */
void frames_add_roots(struct reach *reach, struct code_table *code, const struct profile_process *process,
                      const struct captured_thread *thread, uint64_t top);
