#include "symbolizer/store/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "symbolizer/store/stored.h"

GPtrArray *folder_find(const char *folder, const struct module_identity *identity, const char *suffix) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *ending = g_strdup_printf("-%016" PRIx64 "%s", module_identity_hash(identity), suffix);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (g_str_has_suffix(name, ending)) g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    return paths;
}

/* A link in somebody else's profile must not lead to changes outside it. */
static bool is_real_folder(const char *folder) {
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool any_source_changed(const struct contents *contents) {
    for (size_t i = 0; i < PART_COUNT; i++)
        if (contents->parts[i].source && source_changed(contents->parts[i].source)) return true;
    return false;
}

static bool write_contents(int fd, const void *contents) {
    return stored_write(fd, contents) && !any_source_changed(contents);
}

bool folder_store(const char *folder, const char *path, const struct contents *contents) {
    mkdir(folder, 0700);
    return is_real_folder(folder) && file_replace(path, 0600, write_contents, contents);
}

void folder_remove_pinned(const char *folder, const struct module_identity *identity) {
    if (!is_real_folder(folder)) return;
    g_autoptr(GPtrArray) paths = folder_find(folder, identity, MODULE_PINNED_SUFFIX);
    for (size_t i = 0; i < paths->len; i++) file_remove(paths->pdata[i]);
}
