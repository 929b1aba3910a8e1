/*
 * Has a thread of another process call a function, at a point where it holds no lock of the allocator or the
 * loader. The thread then goes on by itself, so the caller can die at any moment.
 */
#pragma once

#include <stdint.h>

/* Tries each thread once. Returns 0, -EAGAIN if none was at such a point, or an error of tracee.h. */
int inject_call(uint32_t proc_id, uint64_t function, uint64_t argument);
