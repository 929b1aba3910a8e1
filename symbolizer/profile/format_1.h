/* Reads what is different in profile format 1. */
#pragma once

#include "common/cursor.h"
#include "common/run.h"

/* Reads the control file after its fixed start, which ends with `output_hash`. */
void format_1_read_counters(struct cursor *file, struct run_control *control);
