/* What the kernel tells of the memory limit that a process runs under, and of the processes that it kills for
 * it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct memory_limit {
    char *kills_path; /* the file that counts them: the cgroup's, or else the whole machine's */
    uint64_t kills;   /* when it was last read */
    uint64_t bytes;   /* the lowest of the cgroup's and those around it; or 0 */
    uint64_t left;    /* the least that any of those had left at the start */
};

void memory_limit_init(struct memory_limit *limit, uint32_t proc_id);
void memory_limit_deinit(struct memory_limit *limit);

/* Whether the kernel has killed a process since the last call. */
bool memory_limit_has_killed(struct memory_limit *limit);

/* What the machine and the process's cgroups have left. Files that are only cached count as free. */
uint64_t memory_left(uint32_t proc_id);
