#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/sys.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

int open_regular(const char *path, uint64_t *size) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0) return -1;
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
        close(fd);
        errno = EINVAL;
        return -1;
    }
    *size = (uint64_t)status.st_size;
    return fd;
}

static GRWLock naming;

void files_freeze(void) { g_rw_lock_writer_lock(&naming); }

void file_remove(const char *path) {
    g_rw_lock_reader_lock(&naming);
    unlink(path);
    g_rw_lock_reader_unlock(&naming);
}

/* A link cannot replace a file, so the name is only for the moment before the rename. */
static bool give_name(int fd, const char *path) {
    g_autofree char *link = g_strdup_printf(OWN_DESCRIPTORS "/%d", fd);
    return !linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

bool file_replace(const char *path, mode_t mode, bool (*write)(int fd, const void *context),
                  const void *context) {
    g_autofree char *folder = g_path_get_dirname(path), *unique = g_uuid_string_random();
    g_autofree char *partial = g_strconcat(folder, "/.partial-", unique, NULL);
    int fd = access(OWN_DESCRIPTORS, X_OK) ? -1 : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    bool has_name = fd < 0, whole = has_name || write(fd, context);

    g_rw_lock_reader_lock(&naming);
    if (has_name) fd = open(partial, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    whole = whole && fd >= 0 && (has_name ? write(fd, context) : give_name(fd, partial));
    whole = fd >= 0 && !close(fd) && whole && !rename(partial, path);
    int cause = errno;
    if (!whole) unlink(partial);
    g_rw_lock_reader_unlock(&naming);
    errno = cause;
    return whole;
}

bool write_all(int fd, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, (const uint8_t *)data + done, size - done);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return false;
        done += (size_t)count;
    }
    return true;
}

struct span {
    const void *data;
    size_t size;
};

static bool write_span(int fd, const void *context) {
    const struct span *span = context;
    return write_all(fd, span->data, span->size);
}

bool file_replace_with(const char *path, const void *data, size_t size) {
    if (size <= sys_file_size_limit())
        return file_replace(path, 0600, write_span, &(struct span){data, size});
    errno = EFBIG;
    return false;
}

void file_give_to_folders_owner(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat status;
    if (!stat(folder, &status) && status.st_uid != geteuid())
        SYS_CALL(SYS_fchownat, AT_FDCWD, path, status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void folder_remove(const char *path) {
    enum { FOLDERS_OPEN_MAX = 16 };
    nftw(path, remove_entry, FOLDERS_OPEN_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
