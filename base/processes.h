/* Finds a run's processes in /proc, whichever pid namespace they are in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* False if /proc is missing, or numbers its processes as another pid namespace does. */
bool proc_is_own(void);

/* The number that a process has in /proc, given the one that it has in its own namespace; or 0. */
uint32_t proc_find(uint32_t pid, uint32_t pid_namespace);
