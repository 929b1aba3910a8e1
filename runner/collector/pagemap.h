/* Asks the kernel which of a process's pages are in RAM, through /proc/PID/pagemap. That needs no privileges.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/page_runs.h"

/* The `kind` of the runs that this gives. */
enum page_sharing {
    SHARING_NONE = 1,
    SHARING_FILE, /* the kernel's copy of a file, or shared memory */
    SHARING_FORK, /* anonymous, and not copied since a fork */
};

/*
 * Both append the resident pages of [start, end) to `out`, and return 0 or -errno.
 *
 * The first needs Linux 6.7, is quick, and does not tell SHARING_FORK from SHARING_NONE. The second cannot
 * tell SHARING_FORK from the kernel's page of zeros, which is what a page that was only read is mapped to.
 */
int pagemap_scan(int fd, uint64_t start, uint64_t end, GArray *out);
int pagemap_read(int fd, uint64_t start, uint64_t end, GArray *out);

/* Fills `out` in whichever way works, with the pages in swap too. */
int pagemap_list_used(int fd, uint64_t start, uint64_t end, GArray *out);

/* False once the process has exited or run another program. */
bool pagemap_is_alive(int fd);
