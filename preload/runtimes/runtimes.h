/* Passes each call of `runtime.h` on to the runtimes that this process has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call once, before main. */
void runtimes_start(void);
void runtimes_after_fork(void);
void runtimes_saw_open(const char *path);
void runtimes_saw_readlink(const char *path);
void runtimes_before_unmap(void);
void runtimes_saw_region(void);
bool runtimes_explain_reservation(uint64_t caller);
uint64_t runtimes_torn_down_since(void);
