/*
 * Marks parts of a program for memtrack. There is nothing to link, and without the preload each call is one
 * failed system call. All are safe in any thread, and leave errno alone.
 *
 * A call reaches the preload as `access` of a path that cannot exist. So any language can make one.
 */
#ifndef MEMTRACK_H
#define MEMTRACK_H

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MEMTRACK_PATH_PREFIX "/dev/null/memtrack/"
#define MEMTRACK_NAME_MAX 1000 /* longer names are cut */

/* `__inline__` is also known to C89. */
static __inline__ int memtrack_send_(const char *verb, const char *name) {
    char path[MEMTRACK_NAME_MAX + 64] = MEMTRACK_PATH_PREFIX;
    int saved_errno = errno, heard;
    strncat(path, verb, 16);
    strncat(path, name, MEMTRACK_NAME_MAX);
    heard = access(path, F_OK) == 0;
    errno = saved_errno;
    return heard;
}

/* Whether the program is being recorded. */
static __inline__ int memtrack_active(void) { return memtrack_send_("active/", ""); }

/* A region covers all threads of the process, and its descendants. Regions can nest, overlap and repeat. */
static __inline__ void memtrack_region_begin(const char *name) { memtrack_send_("begin/", name); }
static __inline__ void memtrack_region_end(const char *name) { memtrack_send_("end/", name); }

/* While the process is paused, its allocations are not recorded, though frees are. Pauses nest. */
static __inline__ void memtrack_pause(void) { memtrack_send_("pause/", ""); }
static __inline__ void memtrack_resume(void) { memtrack_send_("resume/", ""); }

#endif
