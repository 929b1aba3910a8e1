/* Lets a scan see Python's objects: when a scanner asks, and as the last of the `atexit` functions. */
#pragma once

#include <stdbool.h>

/* Call before Python runs, and before its library goes. */
void python_scan_start(void);
void python_scan_stop(void);

/* Takes the GIL, and runs `work` while no other thread runs Python. */
void python_scan_run_alone(void (*work)(void));

/* Call at each audit event from an interpreter's first on, for as long as it returns false. */
bool python_scan_watch_exit(void);
