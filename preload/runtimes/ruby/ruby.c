/* Ruby is only announced, so that the report can say what it lacks. */
#include "preload/process/symbols.h"
#include "preload/record/recorder.h"
#include "preload/runtimes/runtime.h"

static bool detect(void) { return symbol_find("ruby_init") && symbol_find("ruby_version"); }

static void start(void) { record_runtime("Ruby", symbol_find("ruby_version"), NULL); }

const struct runtime ruby_runtime = {.detect = detect, .start = start};
