/*
 * The input of fuzz_run and fuzz_checkpoint: steps that build a profile, starting from a sound control file.
 * Each is a u8 step, a u8 target, a u16 number, a u16 size, and that many bytes.
 */
#pragma once

#include "common/cursor.h"
#include "symbolizer/analysis/analyse.h"

enum run_step {
    RUN_METADATA, /* a sound chunk around the bytes: the target is its stream, and the number its sequence */
    RUN_EVENTS,   /* the same */
    RUN_MORE_EVENTS, /* the same, continuing the chunk before */
    RUN_WRITE,       /* the bytes go into the target file, at that offset */
    RUN_RESIZE,      /* the target file gets that size */
    RUN_OPTIONS,     /* the target holds flags, the number is a time, and the bytes name a thread */
    RUN_STEP_COUNT,
};

enum { CHECKPOINT_CHANGE_BYTES = 24 };

enum run_file {
    FILE_CONTROL,
    FILE_CHUNKS,
    FILE_SPARE,
    FILE_RINGS,
    FILE_JITDUMP,
    FILE_PERF_MAP,
    FILE_MODULE,
    FILE_COUNT
};

/* Builds the run in the scratch folder. NULL if it cannot be opened. The options point into the script. */
struct profile *run_script_open(struct cursor script, const char *folder, struct analysis_options *options);

void write_every_report(const struct result *result, enum metric metric);
