#include "symbolizer/debug_files/original.h"

#include <errno.h>

bool same_identity(const struct module_identity *a, const struct module_identity *b) {
    if (a->build_id_size != b->build_id_size) return false;
    if (a->build_id_size) return !memcmp(a->build_id, b->build_id, a->build_id_size);
    return a->file_size == b->file_size && a->modified_ns == b->modified_ns;
}

/* A debug file has the build-id too, but neither the file offsets nor the unwind tables. */
static bool is_debug_only(const struct elf_file *file) {
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_flags & SHF_EXECINSTR && file->sections[i].sh_type != SHT_NOBITS)
            return false;
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_flags & SHF_EXECINSTR) return true;
    return false;
}

static struct elf_file *open_matching(const struct module_identity *identity, const char *path, bool pinned) {
    g_autoptr(Source) source = source_open(path);
    if (!source) return NULL;
    struct elf_file *file = elf_file_parse(source);
    if (file) {
        if (pinned) file->identity.modified_ns = identity->modified_ns;
        /* A file keeps its build-id when it is stripped, but also when it is truncated. */
        bool truncated = file->cut_short && file->identity.file_size != identity->file_size;
        if (!truncated && !is_debug_only(file) && same_identity(&file->identity, identity)) return file;
        elf_file_free(file);
    }
    errno = ESTALE;
    return NULL;
}

/* On failure errno tells about the first path. */
static struct elf_file *open_first(const struct module_identity *identity, const GPtrArray *paths,
                                   char **found_path) {
    int error = 0;
    for (size_t i = 0; i < paths->len; i++) {
        struct elf_file *file = open_matching(identity, paths->pdata[i], false);
        if (file) {
            *found_path = g_strdup(paths->pdata[i]);
            return file;
        }
        if (!error) error = errno;
    }
    errno = error;
    return NULL;
}

struct elf_file *original_open(const GPtrArray *pinned, const struct module_identity *identity,
                               const GPtrArray *paths, struct debug_search *search, char **found_path) {
    for (size_t i = 0; i < pinned->len; i++) {
        struct elf_file *file = open_matching(identity, pinned->pdata[i], true);
        if (!file) continue;
        *found_path = g_strdup(paths->pdata[0]);
        return file;
    }
    struct elf_file *file = open_first(identity, paths, found_path);
    if (file) return file;
    int error = errno;
    g_autoptr(GPtrArray) elsewhere = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < paths->len; i++) debug_search_add_path(search, paths->pdata[i], elsewhere);
    debug_search_add_matches(search, identity, elsewhere);
    debug_search_add_build_id(search, identity, elsewhere);
    file = open_first(identity, elsewhere, found_path);
    errno = error;
    return file;
}

struct elf_file *original_download(const struct module_identity *identity, struct debug_search *search,
                                   char **found_path) {
    const char *path = debug_search_download(search, DOWNLOAD_ORIGINAL, identity);
    struct elf_file *file = path ? open_matching(identity, path, false) : NULL;
    if (file) *found_path = g_strdup(path);
    return file;
}
