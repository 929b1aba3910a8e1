#include "symbolizer/modules/debug_file.h"

#include "common/cursor.h"

#define DEBUG_ROOT "/usr/lib/debug"

static void add_build_id_path(const struct module_identity *identity, GPtrArray *paths) {
    if (identity->build_id_size < 2) return;
    GString *path = g_string_new(DEBUG_ROOT "/.build-id/");
    for (size_t i = 0; i < identity->build_id_size; i++)
        g_string_append_printf(path, i ? "%02x" : "%02x/", identity->build_id[i]);
    g_ptr_array_add(paths, g_string_free(g_string_append(path, ".debug"), false));
}

/* Returns the CRC that the link asks for. */
static uint32_t add_debuglink_paths(const struct elf_file *file, const char *path, GPtrArray *paths) {
    g_autoptr(GBytes) link = elf_file_read(file, elf_file_section(file, ".gnu_debuglink"));
    if (!link) return 0;
    struct cursor c = cursor_over(g_bytes_get_data(link, NULL), g_bytes_get_size(link));
    const char *name = cursor_string(&c);
    if (name) cursor_take(&c, -(strlen(name) + 1) % 4);
    uint32_t crc = cursor_u32(&c);
    if (c.failed || strchr(name, '/')) return 0;

    g_autofree char *folder = g_path_get_dirname(path);
    g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_add(paths, g_build_filename(folder, ".debug", name, NULL));
    g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, folder, name, NULL));
    return crc;
}

static bool belongs_to(const struct elf_file *debug, const struct elf_file *file, uint32_t link_crc) {
    /* A debuglink may carry the file's own name, and so lead back to it. */
    if (!elf_file_section(debug, ".debug_info") &&
        (!elf_file_section_of_type(debug, SHT_SYMTAB) || elf_file_section(debug, ".gnu_debuglink")))
        return false;
    size_t id_size = file->identity.build_id_size;
    if (id_size)
        return debug->identity.build_id_size == id_size &&
               !memcmp(debug->identity.build_id, file->identity.build_id, id_size);
    uint32_t crc;
    return source_crc32(debug->source, 0, debug->source->size, &crc) && crc == link_crc;
}

bool debug_file_has_symbols(const struct elf_file *file) {
    return elf_file_section_of_type(file, SHT_SYMTAB) || elf_file_section(file, ".gnu_debugdata");
}

struct elf_file *debug_file_find(struct debug_search *search G_GNUC_UNUSED, const struct elf_file *file,
                                 const char *path, char **found_path) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_build_id_path(&file->identity, paths);
    uint32_t link_crc = add_debuglink_paths(file, path, paths);
    for (size_t i = 0; i < paths->len; i++) {
        g_autoptr(Source) source = source_open(paths->pdata[i]);
        g_autoptr(ElfFile) debug = source ? elf_file_parse(source) : NULL;
        if (!debug || !belongs_to(debug, file, link_crc)) continue;
        *found_path = g_strdup(paths->pdata[i]);
        return g_steal_pointer(&debug);
    }
    return NULL;
}
