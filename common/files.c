#include "common/files.h"

#include <errno.h>

#include "common/sys.h"

size_t file_read_text(const char *path, char *buffer, size_t capacity) {
    int fd = sys_open(path, O_RDONLY | O_NONBLOCK);
    long size = fd < 0 ? 0 : sys_read(fd, buffer, capacity - 1);
    if (fd >= 0) sys_close(fd);
    if (size < 0) size = 0;
    buffer[size] = '\0';
    return (size_t)size;
}

static int append(int fd, const char *data, size_t size) {
    struct stat status;
    int error = sys_fstat(fd, &status);
    if (error) return error;
    if ((uint64_t)status.st_size + size > sys_file_size_limit()) return -EFBIG;
    for (size_t done = 0; done < size;) {
        long written = SYS_CALL(SYS_write, fd, data + done, size - done);
        if (written == -EINTR) continue;
        if (written <= 0) {
            SYS_CALL(SYS_ftruncate, fd, status.st_size);
            return written ? (int)written : -EIO;
        }
        done += (size_t)written;
    }
    return 0;
}

int file_append(const char *path, const void *data, size_t size) {
    int fd = sys_open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
    if (fd < 0) return fd;
    int error = append(fd, data, size);
    sys_close(fd);
    return error;
}
