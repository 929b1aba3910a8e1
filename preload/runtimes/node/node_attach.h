/* Names the code of a Node that is already running, from V8's events alone, and samples its objects. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* `set_up` runs once on each isolate's thread, at a safe point. The layout of V8 must be known. */
void node_attach_start(const struct link_map *v8_object, void (*set_up)(void *isolate));
/* Call on any thread that may have an isolate. */
void node_attach_see_thread(void);
void node_attach_stop(void);
