#include "preload/process/module_files.h"

#include <dirent.h>
#include <errno.h>

#include "preload/process/process.h"
#include "preload/process/run_folder.h"

enum { SMALL_FILE_BYTES = 1 << 20, PINNED_BYTES_MAX = 256 << 20, CLOCK_SLACK_MS = 20 };

static int open_if_same(const char *path, uint64_t inode) {
    struct stat status;
    return sys_stat(path, &status) || status.st_ino != inode || !S_ISREG(status.st_mode)
               ? -ENOENT
               : sys_open(path, O_RDONLY);
}

/* A plugin in a memfd, or one that was unlinked first, is loaded through a descriptor that is still open. */
static int open_through_descriptor(uint64_t inode) {
    int folder = sys_open("/proc/self/fd", O_RDONLY | O_DIRECTORY), fd = -ENOENT;
    _Alignas(struct dirent) char entries[2048] = {0};
    char link[64] = "";
    long size;
    while (folder >= 0 && !link[0] &&
           (size = SYS_CALL(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size && !link[0]; at += ((struct dirent *)(entries + at))->d_reclen) {
            struct text path = text_over(link, sizeof link);
            text_add(&path, "/proc/self/fd/", ((struct dirent *)(entries + at))->d_name);
            struct stat status;
            if (sys_stat(link, &status) || status.st_ino != inode) link[0] = '\0';
        }
    }
    if (folder >= 0) sys_close(folder);
    if (link[0]) fd = open_if_same(link, inode);
    return fd;
}

static int open_mapped_file(const struct mapping *mapping) {
    if (!mapping->deleted) return sys_open(mapping->path, O_RDONLY | O_NONBLOCK);
    char link[64];
    struct text path = text_over(link, sizeof link);
    text_add(&path, "/proc/self/map_files/");
    text_add_number(&path, mapping->start, 16);
    text_add(&path, "-");
    text_add_number(&path, mapping->end, 16);
    int fd = sys_open(link, O_RDONLY);
    if (fd < 0) fd = open_if_same("/proc/self/exe", mapping->inode);
    return fd < 0 ? open_through_descriptor(mapping->inode) : fd;
}

bool module_file_is_in_package(const char *path) {
    return strstr(path, "/node_modules/") || strstr(path, "-packages/");
}

/* The collector harvests within moments, but a program can unpack, load and delete a plugin faster. */
static bool may_vanish(const struct mapping *mapping, int fd) {
    struct stat status;
    if (sys_fstat(fd, &status) || status.st_size > PINNED_BYTES_MAX) return false;
    uint64_t changed = timespec_ns(status.st_ctim) + (uint64_t)CLOCK_SLACK_MS * NS_PER_MS;
    if (mapping->deleted || changed >= process.run.control->started_wall_ns) return true;
    bool installed = text_after(mapping->path, "/usr/") || text_after(mapping->path, "/lib") ||
                     strstr(mapping->path, "/lib/") || module_file_is_in_package(mapping->path);
    return !installed && status.st_size <= SMALL_FILE_BYTES;
}

static bool copy_into(int target, int source, const void *image, uint64_t size) {
    for (off_t done = 0; (uint64_t)done < size;) {
        long count = image ? SYS_CALL(SYS_write, target, (const char *)image + done, size - done)
                           : SYS_CALL(SYS_sendfile, target, source, &(off_t){done}, size - done);
        if (count <= 0) return false;
        done += count;
    }
    return true;
}

/* Copies from `image` if that is given, and otherwise from `source`. */
static void pin(const char *original, const struct module_identity *identity, int source, const void *image) {
    char key[MODULE_KEY_SIZE], pinned[PATH_MAX], partial[PATH_MAX];
    module_key(original, identity, key);
    struct run run;
    if (run_folder_find(&run)) return;
    struct text path = run_profile_path(&run, pinned);
    text_add(&path, MODULES_FOLDER "/", key);
    struct stat status;
    if (identity->file_size > sys_file_size_limit() || !sys_stat(pinned, &status)) return;
    text_add(&path, MODULE_PINNED_SUFFIX);
    if (!sys_stat(pinned, &status)) return;

    path = run_path(&run, "pinning-", partial);
    text_add_number(&path, process.identity.id, 10);
    int target = sys_open(partial, O_WRONLY | O_CREAT | O_EXCL);
    if (target < 0) return;
    bool copied = copy_into(target, source, image, identity->file_size);
    sys_close(target);
    if (!copied || SYS_CALL(SYS_renameat, AT_FDCWD, partial, AT_FDCWD, pinned)) sys_unlink(partial);
}

const char *module_file_identify(const struct mapping *mapping, struct module_identity *out) {
    if (!mapping->inode) {
        const void *vdso = (const void *)mapping->start;
        if (!module_identity_of_image(vdso, mapping->end - mapping->start, out)) return NULL;
        pin(mapping->path, out, -1, vdso);
        return mapping->path;
    }
    int fd = open_mapped_file(mapping);
    if (fd < 0) return mapping->path;
    bool is_elf = module_identity_read(fd, out);
    if (is_elf && may_vanish(mapping, fd)) pin(mapping->path, out, fd, NULL);
    sys_close(fd);
    return is_elf ? mapping->path : NULL;
}
