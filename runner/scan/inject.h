/*
 * Has a thread of another process call a function, at a point where it holds no lock of the allocator or the
 * loader, and is on its own stack with room to spare. The thread then goes on by itself, so the caller can
 * die at any moment.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/attachment.h"

/* Tries each thread once. Returns 0, -EAGAIN if none was at such a point, or an error of tracee.h. */
int inject_call(uint32_t proc_id, uint64_t function, uint64_t argument);
/* The same to load the library. With `only_sleeping`, the thread must be waiting in a system call. */
int inject_load(uint32_t proc_id, const struct attach_request *request, bool only_sleeping);
