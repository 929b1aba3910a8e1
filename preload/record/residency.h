/* Has the collector sample the resident pages at the moments that reports ask about. */
#pragma once

#include "preload/record/recorder.h"

/* Has the collector watch for the first touch of these pages, whose blocks are not seen. */
void residency_note_unseen(const void *start, size_t size);

/* Has the collector sample now, unless the process has touched little since it last did. It waits briefly. */
void residency_await_sample(void);

/*
 * Call before an exit waits for the collector, so that a report does not take the wait for a rest of the
 * program's. Calls after the scan at exit are ignored.
 */
void residency_hold_exit(void);
/* The ticks of the last such call, or 0. */
uint64_t residency_exit_held_from(void);
