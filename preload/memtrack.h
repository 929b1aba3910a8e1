/*
 * Marks parts of a program for memtrack, and reports the blocks of a pool. There is nothing to link. All
 * calls are safe in any thread, and leave errno alone. Without the preload they do nothing: a pool's call is
 * an empty function, and any other is one failed system call.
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

/*
 * A pool or an arena reports each block after it has chosen it, and each free before the block can be handed
 * out again. The blocks count as heap. `memtrack_pool_free_range` frees every block that starts in a range,
 * as when an arena is reset or rewound.
 *
 * Put the malloc or mmap by which the pool gets its own memory between the two `backing` calls, or those
 * bytes count twice. They apply to the calling thread, and can nest.
 *
 * These are macros so that they add no frame to the stacks. Each evaluates its arguments once.
 */
#define memtrack_pool_alloc(block, size) (memtrack_pool_()->alloc_(block, size))
#define memtrack_pool_free(block) (memtrack_pool_()->free_(block))
#define memtrack_pool_free_range(start, size) (memtrack_pool_()->free_range_(start, size))
#define memtrack_pool_backing_begin() (memtrack_pool_()->backing_begin_())
#define memtrack_pool_backing_end() (memtrack_pool_()->backing_end_())

/* What follows is not for programs to use. Its layout is fixed, as programs are built with it. */
struct memtrack_pool_calls_ {
    void (*alloc_)(const void *block, size_t size);
    void (*free_)(const void *block);
    void (*free_range_)(const void *start, size_t size);
    void (*backing_begin_)(void);
    void (*backing_end_)(void);
};

/* The preload answers this request by filling in `calls`. */
#define MEMTRACK_POOL_REQUEST_ MEMTRACK_PATH_PREFIX "pool-calls/"
struct memtrack_pool_request_ {
    char path[32];
    const struct memtrack_pool_calls_ *volatile calls;
};

static __inline__ void memtrack_no_range_(const void *start, size_t size) { (void)start, (void)size; }
static __inline__ void memtrack_no_block_(const void *block) { (void)block; }
static __inline__ void memtrack_nothing_(void) {}

static __inline__ const struct memtrack_pool_calls_ *memtrack_pool_(void) {
    static const struct memtrack_pool_calls_ none = {
        memtrack_no_range_, memtrack_no_block_, memtrack_no_range_, memtrack_nothing_, memtrack_nothing_};
    static const struct memtrack_pool_calls_ *known;
    const struct memtrack_pool_calls_ *calls = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (__builtin_expect(!calls, 0)) {
        struct memtrack_pool_request_ request = {MEMTRACK_POOL_REQUEST_, &none};
        int saved_errno = errno;
        /* Compilers know that `access` only reads its path, and would put the request among constants. */
        struct memtrack_pool_request_ *volatile hidden = &request;
        calls = access((const char *)hidden, F_OK) == 0 ? hidden->calls : &none;
        errno = saved_errno;
        __atomic_store_n(&known, calls, __ATOMIC_RELAXED);
    }
    return calls;
}

#endif
