#include "tests/fuzz/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbolizer/elf/source.h"

static char *folder;

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                        struct FTW *place) {
    return place->level ? remove(path) : 0;
}

static void remove_folder(void) { rmdir(scratch_reset()); }

const char *scratch_reset(void) {
    if (!folder) {
        folder = g_dir_make_tmp("memtrack-fuzz-XXXXXX", NULL);
        if (!folder || atexit(remove_folder)) abort();
    }
    if (nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS)) abort();
    return folder;
}

static int create(const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL), *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

void scratch_write(const char *name, uint64_t offset, const void *data, size_t size) {
    int fd = create(name);
    if (fd < 0 || pwrite(fd, data, size, (off_t)offset) != (ssize_t)size) abort();
    close(fd);
}

void scratch_resize(const char *name, uint64_t size) {
    int fd = create(name);
    if (fd < 0 || ftruncate(fd, (off_t)size)) abort();
    close(fd);
}

/* Takes the folder for the root of any path that is not in it. */
static char *confine(const char *path) {
    g_autofree char *plain = g_canonicalize_filename(path, "/");
    return g_str_has_prefix(plain, folder) ? g_steal_pointer(&plain) : g_build_filename(folder, plain, NULL);
}

struct source *real_source_open(const char *path) __asm__("__real_source_open");
struct source *confined_source_open(const char *path) __asm__("__wrap_source_open");
int real_open_regular(const char *path, uint64_t *size) __asm__("__real_open_regular");
int confined_open_regular(const char *path, uint64_t *size) __asm__("__wrap_open_regular");
gboolean real_get_contents(const char *path, char **text, gsize *size,
                           GError **error) __asm__("__real_g_file_get_contents");
gboolean confined_get_contents(const char *path, char **text, gsize *size,
                               GError **error) __asm__("__wrap_g_file_get_contents");

struct source *confined_source_open(const char *path) {
    g_autofree char *inside = confine(path);
    return real_source_open(inside);
}

int confined_open_regular(const char *path, uint64_t *size) {
    g_autofree char *inside = confine(path);
    return real_open_regular(inside, size);
}

gboolean confined_get_contents(const char *path, char **text, gsize *size, GError **error) {
    g_autofree char *inside = confine(path);
    return real_get_contents(inside, text, size, error);
}
