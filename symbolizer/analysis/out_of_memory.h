/* Tells whether the kernel killed a process of the run for lack of memory. */
#pragma once

#include "symbolizer/profile/profile.h"

/* The largest that it killed, or NULL. `pid` is 0 for any. */
const struct profile_process *out_of_memory_victim(const struct profile *profile, uint32_t pid);

/* Completes "The run ended in ". The caller frees it. */
char *out_of_memory_describe(const struct profile_process *victim);
