#include "symbolizer/debug_files/debug_search.h"

#include <dirent.h>
#include <errno.h>

#include "base/error.h"
#include "symbolizer/elf/split_package.h"

struct indexed_file {
    uint64_t identity_hash;
    bool is_package;
    char *path;
};

struct debug_search {
    char **folders;
    struct debuginfod *debuginfod; /* or NULL */
    GArray *index;                 /* struct indexed_file; made on first use */
};

bool debug_search_check(char **folders, bool debuginfod, GError **error) {
    for (char **folder = folders; folder && *folder; folder++) {
        DIR *dir = opendir(*folder);
        if (!dir)
            return fail(error, "--search-path %s is not a folder that can be read: %s", *folder,
                        g_strerror(errno));
        closedir(dir);
    }
    if (!debuginfod) return true;
    struct debuginfod *client = debuginfod_new(error);
    if (!client) return false;
    debuginfod_free(client);
    return true;
}

struct debug_search *debug_search_new(char **folders, bool debuginfod) {
    struct debug_search *search = g_new0(struct debug_search, 1);
    search->folders = folders ? g_strdupv(folders) : g_new0(char *, 1);
    /* The paths are kept in the profile as origins, where a relative one would mean nothing. */
    for (char **folder = search->folders; *folder; folder++) {
        char *absolute = realpath(*folder, NULL);
        if (!absolute) continue;
        g_free(*folder);
        *folder = absolute;
    }
    if (debuginfod) search->debuginfod = debuginfod_new(NULL);
    return search;
}

void debug_search_free(struct debug_search *search) {
    for (guint i = 0; search->index && i < search->index->len; i++)
        g_free(g_array_index(search->index, struct indexed_file, i).path);
    g_clear_pointer(&search->index, g_array_unref);
    g_clear_pointer(&search->debuginfod, debuginfod_free);
    g_strfreev(search->folders);
    g_free(search);
}

bool debug_search_has_folders(const struct debug_search *search) { return search && search->folders[0]; }

void debug_search_add_path(struct debug_search *search, const char *path, GPtrArray *paths) {
    if (!search) return;
    g_autofree char *name = g_path_get_basename(path);
    for (char **folder = search->folders; *folder; folder++) {
        g_ptr_array_add(paths, g_build_filename(*folder, path, NULL));
        g_ptr_array_add(paths, g_build_filename(*folder, name, NULL));
    }
}

static void index_folder(const char *folder, GArray *index) {
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(ElfFile) file = elf_file_open(path);
        if (!file) continue;
        struct indexed_file entry = {module_identity_hash(&file->identity), elf_is_split_package(file),
                                     g_steal_pointer(&path)};
        g_array_append_val(index, entry);
    }
}

static const GArray *index_of(struct debug_search *search) {
    if (g_once_init_enter(&search->index)) {
        GArray *index = g_array_new(false, false, sizeof(struct indexed_file));
        for (char **folder = search->folders; *folder; folder++) index_folder(*folder, index);
        g_once_init_leave(&search->index, index);
    }
    return search->index;
}

void debug_search_add_matches(struct debug_search *search, const struct module_identity *identity,
                              GPtrArray *paths) {
    uint64_t hash = module_identity_hash(identity);
    for (guint i = 0; search && i < index_of(search)->len; i++) {
        const struct indexed_file *entry = &g_array_index(search->index, struct indexed_file, i);
        if (entry->identity_hash == hash) g_ptr_array_add(paths, g_strdup(entry->path));
    }
}

void debug_search_add_packages(struct debug_search *search, GPtrArray *paths) {
    for (guint i = 0; search && i < index_of(search)->len; i++) {
        const struct indexed_file *entry = &g_array_index(search->index, struct indexed_file, i);
        if (entry->is_package) g_ptr_array_add(paths, g_strdup(entry->path));
    }
}

char *build_id_path(const uint8_t *id, size_t size) {
    GString *path = g_string_new(".build-id/");
    for (size_t i = 0; i < size; i++) g_string_append_printf(path, i ? "%02x" : "%02x/", id[i]);
    return g_string_free(g_string_append(path, ".debug"), FALSE);
}

void debug_search_add_build_id(struct debug_search *search, const struct module_identity *identity,
                               GPtrArray *paths) {
    if (identity->build_id_size < 2) return;
    g_autofree char *name = build_id_path(identity->build_id, identity->build_id_size);
    g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, name, NULL));
    if (!search) return;
    for (char **folder = search->folders; *folder; folder++) {
        g_ptr_array_add(paths, g_build_filename(*folder, DEBUG_ROOT, name, NULL));
        g_ptr_array_add(paths, g_build_filename(*folder, name, NULL));
    }
}

const char *debug_search_download(struct debug_search *search, enum download_kind kind,
                                  const struct module_identity *identity) {
    return search && search->debuginfod ? debuginfod_download(search->debuginfod, kind, identity) : NULL;
}
