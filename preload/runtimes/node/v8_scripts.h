/*
 * Notes each script as V8 compiled it, which a loader such as tsx makes differ from the file. See
 * `common/runtimes/node/script_record.h`. Of an inline source map, the sources' text never leaves the
 * process. Thread-safe.
 */
#pragma once

#include "preload/runtimes/node/v8_api.h"

/* Call on an isolate's thread before its first event. */
void v8_scripts_begin_isolate(void);

/* Give it each event that adds bytecode. */
void v8_scripts_see(const struct v8_code_event *event);
/* The same for any function of a script that has not been seen, whenever it was compiled. */
void v8_scripts_see_older(const struct v8_code_event *event);
/* For another run. */
void v8_scripts_forget(void);
