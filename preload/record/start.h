/*
 * How a process joins or starts a run, and starts again after a fork. The first hook to be called sets it up,
 * which can be long before the library's constructor. So a hook asks `recording` before it records anything.
 */
#pragma once

#include "preload/record/recorder.h"

/* Starts, or starts again after a fork, if that is due. Returns whether the process records. */
bool process_ready(void);
/* `in_child` runs in each forked child, before its first record. */
void process_follow_forks(void (*in_child)(void));

/*
 * Starts, or starts again, in the run that these variables name. They must last. Returns 0, -EAGAIN at a bad
 * moment, or another -errno.
 */
int process_start_late(char **variables);

bool recording_begin(void);
/* Runs in each thread as it first records in a run, from inside a hook. */
extern void (*on_thread_start)(void);

/* Whether this thread's events are being recorded. */
INLINE bool recording(void) { return likely(recorder_has_thread()) || recording_begin(); }
