/* The hooks that see a runtime open its perf map or jitdump, and follow its start. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "preload/hooks/musl/outer_call.h"
#include "preload/hooks/next.h"
#include "preload/runtimes/jit_files.h"
#include "preload/runtimes/runtimes.h"

/* musl makes these macros. */
#undef open64
#undef fopen64

/* Only then is it safe to look at. */
static bool kernel_has_read_path(ssize_t result) { return result >= 0 || errno == ENOENT || errno == EACCES; }

static int open_file(enum hook hook, const char *path, int flags, va_list rest) {
    __typeof__(&open) next = next_function(hook);
    if (!(flags & O_CREAT) && (flags & O_TMPFILE) != O_TMPFILE) {
        int fd = next(path, flags);
        if (kernel_has_read_path(fd)) runtimes_saw_open(path);
        return fd;
    }
    mode_t mode = va_arg(rest, mode_t);
    int fd = jit_file_divert(path, false);
    if (fd >= 0) return fd;
    fd = next(path, flags, mode);
    if (fd >= 0) jit_file_opened(path, fd);
    return fd;
}

#define OPEN(name)                                          \
    EXPORT int name(const char *path, int flags, ...) {     \
        va_list rest;                                       \
        va_start(rest, flags);                              \
        int fd = open_file(HOOK_##name, path, flags, rest); \
        va_end(rest);                                       \
        return fd;                                          \
    }

OPEN(open)
OPEN(open64)

static FILE *open_stream(enum hook hook, const char *path, const char *mode) {
    __typeof__(&fopen) next = next_function(hook);
    if (mode[0] == 'r') return OUTER_CALL(next, path, mode);
    int fd = jit_file_divert(path, true);
    if (fd >= 0) return fdopen(fd, mode);
    FILE *stream = OUTER_CALL(next, path, mode);
    if (stream) jit_file_opened(path, fileno(stream));
    return stream;
}

EXPORT FILE *fopen(const char *path, const char *mode) { return open_stream(HOOK_fopen, path, mode); }
EXPORT FILE *fopen64(const char *path, const char *mode) { return open_stream(HOOK_fopen64, path, mode); }

EXPORT ssize_t readlink(const char *path, char *target, size_t size) {
    ssize_t length = NEXT(readlink)(path, target, size);
    if (kernel_has_read_path(length)) runtimes_saw_readlink(path);
    return length;
}
