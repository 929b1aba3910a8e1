#include "symbolizer/elf/source.h"

#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <sys/stat.h>
#include <unistd.h>

struct source *source_open(const char *path) {
    /* The path comes from a profile, and merely opening a device or a FIFO can have effects. */
    struct stat status;
    if (stat(path, &status) < 0) return NULL;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return NULL;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) return NULL;
    if (fstat(fd, &status) < 0) {
        close(fd);
        return NULL;
    }
    struct source *source = g_atomic_rc_box_new(struct source);
    *source = (struct source){.fd = fd, .size = (uint64_t)status.st_size, .modified = status.st_mtim};
    return source;
}

struct source *source_of_bytes(GBytes *bytes) {
    struct source *source = g_atomic_rc_box_new(struct source);
    *source = (struct source){.fd = -1, .bytes = g_bytes_ref(bytes), .size = g_bytes_get_size(bytes)};
    return source;
}

struct source *source_ref(struct source *source) {
    return g_atomic_rc_box_acquire(source);
}

static void source_clear(void *data) {
    struct source *source = data;
    if (source->fd >= 0) close(source->fd);
    g_bytes_unref(source->bytes);
}

void source_unref(struct source *source) { g_atomic_rc_box_release_full(source, source_clear); }

bool source_holds(const struct source *source, uint64_t offset, uint64_t size) {
    return offset <= source->size && size <= source->size - offset;
}

bool source_read(const struct source *source, uint64_t offset, size_t size, void *out) {
    if (!source_holds(source, offset, size)) return false;
    if (source->bytes) {
        if (size) memcpy(out, (const uint8_t *)g_bytes_get_data(source->bytes, NULL) + offset, size);
        return true;
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(source->fd, (uint8_t *)out + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return false;
        done += (size_t)count;
    }
    return true;
}

GBytes *source_read_bytes(const struct source *source, uint64_t offset, uint64_t size) {
    if (size > SOURCE_READ_MAX || !source_holds(source, offset, size)) return NULL;
    g_autofree void *data = g_try_malloc(size);
    if (!data || !source_read(source, offset, size, data)) return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

bool source_crc32(const struct source *source, uint64_t offset, uint64_t size, uint32_t *out) {
    uint8_t block[32 << 10];
    uint32_t crc = 0;
    for (uint64_t done = 0; done < size; done += sizeof block) {
        size_t count = MIN(sizeof block, size - done);
        if (!source_read(source, offset + done, count, block)) return false;
        crc = lzma_crc32(block, count, crc);
    }
    *out = crc;
    return true;
}

bool source_changed(const struct source *source) {
    if (source->bytes) return false;
    struct stat status;
    return fstat(source->fd, &status) < 0 || (uint64_t)status.st_size != source->size ||
           status.st_mtim.tv_sec != source->modified.tv_sec ||
           status.st_mtim.tv_nsec != source->modified.tv_nsec;
}
