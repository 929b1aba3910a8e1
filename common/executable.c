#include "common/executable.h"

#include <sys/prctl.h>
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

/* A loader has no interpreter either, but it honours LD_PRELOAD. glibc's has a soname. */
static bool has_soname(int fd, const Elf64_Phdr *dynamic) {
    Elf64_Dyn entry = {0};
    for (size_t i = 0; i < DYNAMIC_ENTRIES_MAX; i++) {
        if (sys_pread(fd, &entry, sizeof entry, dynamic->p_offset + i * sizeof entry) != sizeof entry) break;
        if (entry.d_tag == DT_NULL || entry.d_tag == DT_SONAME) break;
    }
    return entry.d_tag == DT_SONAME;
}

static bool is_musl_loader(const char *path) {
    return strstr(path, "ld-musl") || strstr(path, "musl/libc.so");
}

static enum libc_kind libc_of_loader(int fd, const Elf64_Phdr *interpreter) {
    char path[FIRST_LINE_MAX] = "";
    uint64_t skipped = interpreter->p_filesz > sizeof path ? interpreter->p_filesz - sizeof path : 0;
    sys_pread(fd, path, sizeof path - 1, interpreter->p_offset + skipped);
    return is_musl_loader(path) ? LIBC_MUSL : LIBC_GLIBC;
}

static struct executable examine_elf(const char *path, int fd, const Elf64_Ehdr *header) {
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_MACHINE)
        return (struct executable){.obstacle = OBSTACLE_MACHINE};
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment = {0};
        if (sys_pread(fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment) != sizeof segment)
            return (struct executable){0};
        if (segment.p_type == PT_INTERP) return (struct executable){.libc = libc_of_loader(fd, &segment)};
        if (segment.p_type != PT_DYNAMIC) continue;
        if (is_musl_loader(path)) return (struct executable){.libc = LIBC_MUSL};
        if (has_soname(fd, &segment)) return (struct executable){.libc = LIBC_GLIBC};
    }
    return (struct executable){.obstacle = OBSTACLE_STATIC};
}

struct executable executable_examine(const char *path) {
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
        struct executable found =
            memcmp(&start, ELFMAG, SELFMAG) ? (struct executable){0} : examine_elf(path, fd, &start.header);
        if (fd >= 0) sys_close(fd);

        const char *named = text_after(start.line, "#!");
        if (!named)
            return gains_privileges(path, &status) ? (struct executable){.obstacle = OBSTACLE_SETUID} : found;
        named += strspn(named, " \t");
        struct text next = text_over(interpreter, sizeof interpreter);
        text_add_bytes(&next, named, strcspn(named, " \t\n"));
        path = interpreter;
    }
    return (struct executable){0};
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
    case OBSTACLE_LIBC:
        return "it uses another C library, musl or glibc, and memtrack's library for that one was not found";
    default:
        return "it ended before the library started, or recorded into another profile";
    }
}
