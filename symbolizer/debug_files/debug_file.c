#include "symbolizer/debug_files/debug_file.h"

#include "common/cursor.h"

#include "symbolizer/elf/elf_section.h"

struct wanted_file {
    const struct module_identity *identity;
    const char *path;      /* of the file that ran */
    const char *link_name; /* or NULL */
    uint32_t link_crc;
};

bool debug_file_has_symbols(const struct elf_file *file) {
    return elf_file_section_of_type(file, SHT_SYMTAB) || elf_file_section(file, ".gnu_debugdata");
}

static void add_debuglink_paths(struct debug_search *search, const struct wanted_file *wanted,
                                GPtrArray *paths) {
    g_autofree char *folder = g_path_get_dirname(wanted->path);
    char *places[] = {g_build_filename(folder, wanted->link_name, NULL),
                      g_build_filename(folder, ".debug", wanted->link_name, NULL),
                      g_build_filename(DEBUG_ROOT, folder, wanted->link_name, NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_ptr_array_add(paths, places[i]);
        debug_search_add_path(search, places[i], paths);
    }
}

static bool is_wanted(const struct elf_file *debug, const struct wanted_file *wanted) {
    /* A debuglink may carry the file's own name, and so lead back to it. */
    if (!elf_has_dwarf(debug) &&
        (!elf_file_section_of_type(debug, SHT_SYMTAB) || elf_file_section(debug, ".gnu_debuglink")))
        return false;
    size_t id_size = wanted->identity->build_id_size;
    if (id_size)
        return debug->identity.build_id_size == id_size &&
               !memcmp(debug->identity.build_id, wanted->identity->build_id, id_size);
    uint32_t crc;
    return source_crc32(debug->source, 0, debug->source->size, &crc) && crc == wanted->link_crc;
}

/* Replaces `best` and its path if the file at `path` is a better match. */
static void consider(const char *path, const struct wanted_file *wanted, struct elf_file **best,
                     char **best_path) {
    g_autoptr(ElfFile) debug = path ? elf_file_open(path) : NULL;
    if (!debug || (*best && !elf_has_dwarf(debug)) || !is_wanted(debug, wanted)) return;
    if (*best) {
        elf_file_free(*best);
        g_free(*best_path);
    }
    *best = g_steal_pointer(&debug);
    *best_path = g_strdup(path);
}

static struct elf_file *find(struct debug_search *search, const struct wanted_file *wanted,
                             char **found_path) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    debug_search_add_build_id(search, wanted->identity, paths);
    if (wanted->link_name) add_debuglink_paths(search, wanted, paths);
    if (wanted->identity->build_id_size) {
        /* A copy that was never stripped serves as well. */
        debug_search_add_path(search, wanted->path, paths);
        debug_search_add_matches(search, wanted->identity, paths);
    }
    struct elf_file *best = NULL;
    for (size_t i = 0; i < paths->len && !elf_has_dwarf(best); i++)
        consider(paths->pdata[i], wanted, &best, found_path);
    if (!elf_has_dwarf(best))
        consider(debug_search_download(search, DOWNLOAD_DEBUG_FILE, wanted->identity), wanted, &best,
                 found_path);
    return best;
}

struct elf_file *debug_file_find(struct debug_search *search, const struct elf_file *file, const char *path,
                                 char **found_path) {
    struct wanted_file wanted = {.identity = &file->identity, .path = path};
    g_autoptr(GBytes) link = elf_file_read(file, elf_file_section(file, ".gnu_debuglink"));
    if (link) {
        struct cursor c = cursor_of_bytes(link);
        const char *name = cursor_string(&c);
        if (name) cursor_take(&c, -(strlen(name) + 1) % 4);
        wanted.link_crc = cursor_u32(&c);
        if (name && !c.failed && !strchr(name, '/')) wanted.link_name = name;
    }
    return find(search, &wanted, found_path);
}

struct elf_file *debug_file_find_by_id(struct debug_search *search, const struct module_identity *identity,
                                       const char *path, char **found_path) {
    if (!identity->build_id_size) return NULL;
    /* The debuglink went with the file, so the usual name is tried. */
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *link_name = g_strconcat(name, ".debug", NULL);
    return find(search, &(struct wanted_file){.identity = identity, .path = path, .link_name = link_name},
                found_path);
}
