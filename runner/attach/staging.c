#include "runner/attach/staging.h"

#include <dirent.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "common/module_key.h"
#include "common/sys.h"

enum { COPY_STEP = 1 << 30 };

static int open_of(uint32_t pid, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
    return target_differs_in(pid, name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

bool staging_enter(const struct attach_target *target, GError **error) {
    int user = open_of(target->pid, "ns/user"), pid = open_of(target->pid, "ns/pid");
    int mount = open_of(target->pid, "ns/mnt"), root = open_of(target->pid, "root");
    /* The owner of a container without root has the right to enter only from inside its user namespace. */
    bool is_owner = geteuid() && user >= 0 && !setns(user, CLONE_NEWUSER);
    if ((pid >= 0 && setns(pid, CLONE_NEWPID)) || (mount >= 0 && setns(mount, CLONE_NEWNS)) ||
        (root >= 0 && (fchdir(root) || chroot("."))))
        return fail(error, "its container cannot be entered: %s. That needs root, or CAP_SYS_ADMIN",
                    g_strerror(errno));
    if (!is_owner && target->uid != geteuid() &&
        (setgroups(0, NULL) || setgid(target->gid) || setuid(target->uid)))
        return fail(error, "its collector cannot become user %u: %s. Attach as that user, or as root",
                    target->uid, g_strerror(errno));
    const int opened[] = {user, pid, mount, root};
    for (size_t i = 0; i < G_N_ELEMENTS(opened); i++)
        if (opened[i] >= 0) close(opened[i]);
    return true;
}

static bool copy_from(int to, const void *from) {
    ssize_t count;
    while ((count = sendfile(to, *(const int *)from, NULL, COPY_STEP)) > 0) {
    }
    return !count;
}

char *staging_create(int library, GError **error) {
    static const char *const places[] = {"/tmp", "/var/tmp", "/dev/shm", "/run"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        struct statvfs system;
        g_autofree char *folder = g_build_filename(places[i], "memtrack-XXXXXX", NULL);
        if (statvfs(places[i], &system) || system.f_flag & ST_NOEXEC || !g_mkdtemp(folder)) continue;
        g_autofree char *path = g_build_filename(folder, STAGED_LIBRARY, NULL);
        if (file_replace(path, S_IRWXU, copy_from, &library)) return g_steal_pointer(&folder);
        folder_remove(folder);
        lseek(library, 0, SEEK_SET);
    }
    fail(error,
         "it has no folder that the library can be loaded from. Give it a writable /tmp without noexec");
    return NULL;
}

static bool copy_files(int parent, const char *name, uid_t owner, const char *to, GError **error) {
    DIR *entries = fdopendir(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!entries) return fail(error, "cannot read the recording: %s", g_strerror(errno));
    bool is_whole = true;
    for (const struct dirent *entry; is_whole && (entry = readdir(entries));) {
        int file = openat(dirfd(entries), entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        struct stat status;
        g_autofree char *path = g_build_filename(to, entry->d_name, NULL);
        if (file >= 0 && !fstat(file, &status) && S_ISREG(status.st_mode) && status.st_uid == owner)
            is_whole = file_replace(path, S_IRUSR | S_IWUSR, copy_from, &file) ||
                       fail(error, "cannot write %s: %s", path, g_strerror(errno));
        if (file >= 0) close(file);
    }
    closedir(entries);
    return is_whole;
}

bool staging_copy_out(int staged_run, uid_t owner, const char *run_folder, GError **error) {
    g_autofree char *modules = g_build_filename(run_folder, "../..", MODULES_FOLDER, NULL);
    return copy_files(staged_run, "../../" MODULES_FOLDER, owner, modules, error) &&
           copy_files(staged_run, ".", owner, run_folder, error);
}
