/* Finds a ring for a thread. The process keeps each ring that it has used mapped, with its writer. */
#pragma once

#include "preload/record/writer.h"

/*
 * Returns a writer that is the thread's until it ends, for events from `ticks` on; or NULL, with -errno in
 * `*error`.
 */
struct writer *rings_claim(uint32_t tid, uint32_t thread, uint64_t ticks, int *error);

/* For a child that was forked inside a record: the rest of that record must not reach the parent's ring. */
void rings_disown(const struct writer *writer);
void rings_after_fork(void);

/* For a process that has stopped recording: a record that is under way goes nowhere, and the files can go. */
void rings_let_go(void);
/* Before it starts in another run. A writer is freed once its thread has done with it. Fails at a bad moment.
 */
bool rings_forget(void);

/* Whether a process of the run has this pid, as far as the ring files that this process knows can tell. */
bool rings_have_owner(uint32_t pid);
