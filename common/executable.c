#include "common/executable.h"

#include <linux/prctl.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/arch/ticks.h"
#include "common/sys.h"
#include "common/text.h"

enum { SCRIPT_DEPTH_MAX = 4, FIRST_LINE_MAX = 256, DYNAMIC_ENTRIES_MAX = 256 };

/* The loader ignores LD_PRELOAD when an exec gains privileges. */
static bool gains_privileges(const char *path, const struct stat *status) {
    long uid = SYS_CALL(SYS_getuid);
    bool gains = ((status->st_mode & S_ISUID) && status->st_uid != uid) ||
                 ((status->st_mode & S_ISGID) && status->st_gid != SYS_CALL(SYS_getgid)) ||
                 (uid && SYS_CALL(SYS_getxattr, path, "security.capability", 0, 0) > 0);
    struct statfs mount = {0};
    if (!gains || SYS_CALL(SYS_prctl, PR_GET_NO_NEW_PRIVS) == 1) return false;
    SYS_CALL(SYS_statfs, path, &mount);
    return !(mount.f_flags & ST_NOSUID);
}

/* The loader itself has no interpreter either, but it has a soname, and it honours LD_PRELOAD. */
static bool has_soname(int fd, const Elf64_Phdr *dynamic) {
    Elf64_Dyn entry = {0};
    for (size_t i = 0; i < DYNAMIC_ENTRIES_MAX; i++) {
        if (sys_pread(fd, &entry, sizeof entry, dynamic->p_offset + i * sizeof entry) != sizeof entry) break;
        if (entry.d_tag == DT_NULL || entry.d_tag == DT_SONAME) break;
    }
    return entry.d_tag == DT_SONAME;
}

static enum exec_obstacle elf_obstacle(int fd, const Elf64_Ehdr *header) {
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_MACHINE) return OBSTACLE_MACHINE;
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment = {0};
        if (sys_pread(fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment) != sizeof segment ||
            segment.p_type == PT_INTERP || (segment.p_type == PT_DYNAMIC && has_soname(fd, &segment)))
            return OBSTACLE_NONE;
    }
    return OBSTACLE_STATIC;
}

enum exec_obstacle executable_obstacle(const char *path) {
    char interpreter[FIRST_LINE_MAX];
    for (int depth = 0; depth < SCRIPT_DEPTH_MAX; depth++) {
        struct stat status;
        if (sys_stat(path, &status) || !S_ISREG(status.st_mode)) break;
        union {
            Elf64_Ehdr header;
            char line[FIRST_LINE_MAX];
        } start = {.line = {0}};
        int fd = sys_open(path, O_RDONLY);
        if (fd >= 0) sys_read(fd, &start, sizeof start - 1);
        enum exec_obstacle obstacle =
            memcmp(&start, ELFMAG, SELFMAG) ? OBSTACLE_NONE : elf_obstacle(fd, &start.header);
        if (fd >= 0) sys_close(fd);

        const char *named = text_after(start.line, "#!");
        if (!named) return gains_privileges(path, &status) ? OBSTACLE_SETUID : obstacle;
        named += strspn(named, " \t");
        struct text next = text_over(interpreter, sizeof interpreter);
        text_add_bytes(&next, named, strcspn(named, " \t\n"));
        path = interpreter;
    }
    return OBSTACLE_NONE;
}

bool executable_find(const char *name, const char *search_path, char out[PATH_MAX]) {
    const char *folder = strchr(name, '/') ? "" : search_path ? search_path : "/bin:/usr/bin";
    for (;; folder++) {
        size_t length = strcspn(folder, ":");
        struct text path = text_over(out, PATH_MAX);
        text_add_bytes(&path, folder, length);
        text_add(&path, length ? "/" : "", name);
        struct stat status;
        if (!path.cut && !sys_stat(out, &status) && S_ISREG(status.st_mode) &&
            !SYS_CALL(SYS_faccessat, AT_FDCWD, out, X_OK))
            return true;
        folder += length;
        if (!*folder) return false;
    }
}

const char *exec_obstacle_reason(enum exec_obstacle obstacle) {
    switch (obstacle) {
    case OBSTACLE_STATIC:
        return "it is statically linked, so LD_PRELOAD does not reach it";
    case OBSTACLE_SETUID:
        return "it is setuid, setgid or has file capabilities, so the loader ignores LD_PRELOAD";
    case OBSTACLE_MACHINE:
        return "it is built for another architecture";
    case OBSTACLE_ENVIRONMENT:
        return "LD_PRELOAD was cleared from its environment";
    case OBSTACLE_NO_ACCESS:
        return "it runs as a user, or under a root, that cannot open the profile";
    case OBSTACLE_SECCOMP:
        return "it inherits a seccomp filter that forbids opening the profile";
    default:
        return "it ended before the library started, or recorded into another profile";
    }
}
