#include "preload/record/backing.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "common/hash.h"
#include "preload/process/process.h"
#include "preload/process/sandbox.h"

enum kind { ANONYMOUS, SEGMENT, FILE_IN_MEMORY };

static struct backing shared(enum kind kind, uint64_t first, uint64_t second) {
    const uint64_t identity[] = {kind, first, second};
    return (struct backing){true, hash_bytes(identity, sizeof identity) | 1};
}

/* A file that has a name on some other tmpfs stays a file, so that figures do not depend on what /tmp is. */
static bool is_in_memory(int fd, const struct stat *file) {
    struct statfs system = {0};
    struct stat folder;
    SYS_CALL(SYS_fstatfs, fd, &system);
    if ((uint32_t)system.f_type == HUGETLBFS_MAGIC) return true;
    return system.f_type == TMPFS_MAGIC &&
           (!file->st_nlink || (!sys_stat("/dev/shm", &folder) && folder.st_dev == file->st_dev));
}

struct backing backing_of_mapping(int flags, int fd) {
    static _Atomic uint64_t anonymous_objects;
    bool is_shared = flags & MAP_SHARED;
    if (!(flags & MAP_ANONYMOUS)) {
        struct stat file;
        sandbox_check();
        if (sys_fstat(fd, &file)) return (struct backing){0};
        if (is_shared && S_ISREG(file.st_mode) && is_in_memory(fd, &file))
            return shared(FILE_IN_MEMORY, file.st_dev, file.st_ino);
        bool is_dev_zero = S_ISCHR(file.st_mode) && file.st_rdev == makedev(1, 5);
        if (!is_dev_zero) return (struct backing){0};
    }
    return is_shared ? shared(ANONYMOUS, process.identity.id, ++anonymous_objects)
                     : (struct backing){true, 0};
}

struct backing backing_of_segment(int id) {
    return shared(SEGMENT, (uint64_t)id, 0);
}
