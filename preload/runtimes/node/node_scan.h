/* Lets a scan see each isolate's objects: when a scanner asks, and as the main thread's environment ends. */
#pragma once

#include <stdbool.h>

/* Call before main. */
void node_scan_find(bool has_v8_api);
/* Call on the isolate's thread, before it runs the program's code. */
void node_scan_watch(void *isolate, bool is_main);
