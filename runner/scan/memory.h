/* Reads the pointers out of a stopped process's memory. Pages that it has never used stay untouched. */
#pragma once

#include "base/capture.h"

/* `left_out` has struct page_run, in any order. Fills in the areas and the pointers, or skips the scan. */
bool memory_read(struct capture *capture, const GArray *left_out);
