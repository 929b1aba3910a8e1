/*
 * Runs slow work where the program cannot notice it: on a stack of its own, since the caller's may be tiny,
 * and with signals blocked. If other threads could see or close its descriptors, or none is free, the work
 * runs in a short-lived helper that shares the memory but has its own descriptor table. The helper sends no
 * signal when it ends, and plain `wait` does not see it.
 */
#pragma once

/* Returns what `work` returns, or -errno. It may be nested. `work` can count on three free descriptors. */
int isolated_call(int (*work)(void *), void *argument);

/* A helper must not be the first child in a new pid namespace, which would end with it. */
void isolated_call_forbid_helper(void);
void isolated_call_after_fork(void);
