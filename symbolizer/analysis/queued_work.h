/*
 * Puts what a thread allocates for another under the call that gave it the work, or that waits for it. It
 * stands between a replay and its listener: it takes the events about queued work, and passes on the others.
 * While a thread works for a call, their stacks are that call's, then MARKER_WORK, then the thread's own.
 *
 * A call that queues counts only if its stack has a script of the program's. It belongs to one thread, and
 * borrows all that it is given.
 */
#pragma once

#include "symbolizer/analysis/replay.h"

struct queued_work;

struct queued_work *queued_work_new(struct code_table *code, struct stack_table *stacks,
                                    struct replay_listener next);
void queued_work_free(struct queued_work *work);

struct replay_listener queued_work_listener(struct queued_work *work);

/* The roster and the stacks must have come before. */
void queued_work_checkpoint(struct queued_work *work, struct checkpoint *checkpoint);
