/* Go is only announced, so that the report can say what it lacks. */
#include "preload/process/symbols.h"
#include "preload/record/recorder.h"
#include "preload/runtimes/runtime.h"

/* A Go program that links libc exports this, even when it is stripped. */
static bool detect(void) { return symbol_find("_cgo_topofstack"); }

static void start(void) { record_runtime("Go", "cgo", NULL); }

const struct runtime go_runtime = {.detect = detect, .start = start};
