#include "preload/process/run_folder.h"

#include <sys/auxv.h>

#include "preload/process/process.h"

static int check(const struct run *run) {
    char path[PATH_MAX];
    struct stat status;
    int error = sys_stat(run_path(run, RUN_CONTROL_FILE, path).data, &status);
    return error ? error : status.st_dev == run->device && status.st_ino == run->inode ? 0 : -ENOENT;
}

/* The kernel keeps track of the name of every mapped file. */
static int follow_control_file(struct run *run) {
    uint64_t start = (uint64_t)run->control, page = getauxval(AT_PAGESZ);
    char buffer[64];
    struct text link = text_over(buffer, sizeof buffer);
    text_add(&link, "/proc/self/map_files/");
    text_add_number(&link, start, 16);
    text_add(&link, "-");
    text_add_number(&link, (start + sizeof *run->control + page - 1) & -page, 16);

    long size = SYS_CALL(SYS_readlinkat, AT_FDCWD, buffer, run->folder, sizeof run->folder - 1);
    run->folder[size > 0 ? size : 0] = '\0';
    char *name = strrchr(run->folder, '/');
    if (!name) return -ENOENT;
    *name++ = '\0';
    return strcmp(name, RUN_CONTROL_FILE) ? RUN_REMOVED : check(run);
}

int run_folder_find(struct run *out) {
    *out = process.run;
    int error = check(out);
    return error == -ENOENT || error == -ENOTDIR ? follow_control_file(out) : error;
}
