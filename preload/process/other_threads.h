/* For a process that is about to end, but has to wait first. */
#pragma once

#include <stdbool.h>

bool other_threads_may_exist(void);

/*
 * Halts every other thread for good, and blocks all signals, so that nothing of the program runs any more.
 * Returns false, having halted none, if the threads cannot be listed or signalled.
 */
bool other_threads_halt(void);
