/*
 * Stops threads of another process with ptrace, so that the system call that each was in goes on afterwards
 * as if nothing had happened. The kernel lets them go if the tracer dies, at whatever moment.
 */
#pragma once

#include "runner/scan/arch/thread_state.h"

/*
 * Runs `work` on a thread of its own, which is the tracer. A thread that would not stop can only be let go by
 * the tracer's end.
 */
void with_tracer(void (*work)(void *context), void *context);

/* These return 0, or -ESRCH if the thread has ended, -ETIMEDOUT, or why the kernel refused. */
int tracee_stop(pid_t tid, struct thread_state *out);
int tracee_store(const struct thread_state *state);

void tracee_release(const struct thread_state *state);

enum tracing_purpose { TO_SCAN, TO_ATTACH };

/* Follows "because". */
char *tracee_explain(uint32_t proc_id, int error, enum tracing_purpose purpose);
