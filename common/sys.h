/*
 * System calls for code that runs inside the profiled program. They return -errno, never touch `errno`,
 * are no cancellation points, and bypass every interposer, memtrack's own hooks included.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "common/libc.h"

/* What a call returns that was not made, because the program's seccomp filter would not let it pass. */
enum { SYS_REFUSED = -ECANCELED };
#define SYS_REFUSED_TEXT "the program's seccomp filter forbids a system call that this needs"

/* NULL until the program confines itself. From then on it is asked before every call. */
extern bool (*_Atomic sys_gate)(long number, const long arguments[6]);

long sys_call(long number, long a, long b, long c, long d, long e, long f);

#define SYS_CALL_(number, a, b, c, d, e, f, ...) \
    sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYS_CALL(...) SYS_CALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

enum { NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

static inline uint64_t timespec_ns(struct timespec time) {
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* A file that this creates is private to its owner. */
static inline int sys_open(const char *path, int flags) {
    return (int)SYS_CALL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

static inline void sys_close(int fd) { SYS_CALL(SYS_close, fd); }
static inline long sys_read(int fd, void *out, size_t size) { return SYS_CALL(SYS_read, fd, out, size); }
static inline int sys_mkdir(const char *path) { return (int)SYS_CALL(SYS_mkdirat, AT_FDCWD, path, 0700); }
static inline int sys_unlink(const char *path) { return (int)SYS_CALL(SYS_unlinkat, AT_FDCWD, path, 0); }
static inline int sys_getpid(void) { return (int)SYS_CALL(SYS_getpid); }
static inline void sys_munmap(void *address, size_t size) { SYS_CALL(SYS_munmap, address, size); }

static inline long sys_pread(int fd, void *out, size_t size, uint64_t offset) {
    return SYS_CALL(SYS_pread64, fd, out, size, offset);
}

static inline int sys_fstat(int fd, struct stat *out) {
    *out = (struct stat){0};
    long result = SYS_CALL(SYS_fstat, fd, out);
    return (int)(result == SYS_REFUSED ? SYS_CALL(SYS_newfstatat, fd, "", out, AT_EMPTY_PATH) : result);
}

static inline int sys_stat(const char *path, struct stat *out) {
    *out = (struct stat){0};
    return (int)SYS_CALL(SYS_newfstatat, AT_FDCWD, path, out, 0);
}

/* Returns NULL for the result of a failed mmap or mremap. */
static inline void *sys_mapping(long result) { return result < 0 && result > -4096 ? NULL : (void *)result; }

void *sys_map_private(size_t size);
void sys_unmap_private(void *memory, size_t size);
/* If set, it is told of each call of those two. */
extern void (*sys_on_private_map)(uint64_t start, uint64_t end, bool is_mapped);

static inline void *sys_map_shared(int fd, size_t size, uint64_t offset) {
    return sys_mapping(SYS_CALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset));
}

static inline uint64_t sys_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    SYS_CALL(SYS_clock_gettime, clock, &now);
    return timespec_ns(now);
}

/*
 * CLOCK_MONOTONIC, a few milliseconds behind, for timeouts. It needs neither a system call nor the
 * processor's counter, and a program can forbid both.
 */
static inline uint64_t sys_coarse_ns(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return timespec_ns(now);
}

static inline uint64_t sys_deadline(uint64_t milliseconds) {
    return sys_coarse_ns() + milliseconds * NS_PER_MS;
}

/* Puts zeroed pages in place of a mapping that another thread may still write to. */
static inline void sys_map_over(void *address, size_t size) {
    SYS_CALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

/* This and the next return at once where no way to sleep is allowed, so wait in a loop until a deadline. */
void sys_sleep_us(long microseconds);

/* Sleeps while a word, which may be shared between processes, holds `seen`. */
long sys_wait_on(const _Atomic uint32_t *word, uint32_t seen, uint64_t timeout_ns);

/* Changes the word, and wakes all who wait on it. */
void sys_signal(_Atomic uint32_t *word);

/* Writing past this size would raise SIGXFSZ. */
static inline uint64_t sys_file_size_limit(void) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    return limit.rlim_cur;
}
