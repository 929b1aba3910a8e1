/* Reads what is different in profile format 1. */
#pragma once

#include "common/events.h"
#include "common/run.h"

/* Reads the control file after its fixed start, which ends with `output_hash`. */
void format_1_read_counters(struct cursor *file, struct run_control *control);

/* It has no framed records, so any later type is damage. */
enum { FORMAT_1_LAST_RECORD_TYPE = RECORD_FREE_RANGE };
