/* Finds what keeps a running process's memory alive, and stores that in its run. */
#pragma once

#include "symbolizer/symbolizer.h"

enum scan_outcome {
    SCAN_STORED,    /* which may be the reason why it was skipped */
    SCAN_FORBIDDEN, /* the kernel does not let this process look. Nothing is stored */
    SCAN_FAILED,
};

/* With `stores_refusal`, it is never SCAN_FORBIDDEN. The error is set for SCAN_FAILED. */
enum scan_outcome scan_process(const char *run_folder, struct running_process target, bool stores_refusal,
                               GError **error);
