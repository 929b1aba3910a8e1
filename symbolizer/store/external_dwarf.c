#include "symbolizer/store/external_dwarf.h"

#include <dwarf.h>

#include "symbolizer/elf/elf_section.h"
#include "symbolizer/elf/split_package.h"

enum { DWZ_ID = 0, SECTION_COUNT = SPLIT_SECTION_COUNT, ENCODED_SIZE_MAX = 1 << 30 };

/* A split unit, or the dwz file. */
struct external_file {
    uint64_t id;
    GBytes *sections[SECTION_COUNT]; /* each may be NULL */
    bool opened;
    struct dwarf_image *image; /* or NULL */
};

struct external_dwarf {
    uint16_t machine;
    GHashTable *by_id;
};

static const char *section_name(uint64_t id, size_t index) {
    static const char *const dwz_names[SECTION_COUNT] = {".debug_info", ".debug_abbrev", ".debug_str",
                                                         ".debug_str_offsets", ".debug_rnglists"};
    return id == DWZ_ID ? dwz_names[index] : split_section_name(index);
}

static void external_file_free(void *data) {
    struct external_file *external = data;
    for (size_t i = 0; i < SECTION_COUNT; i++) g_bytes_unref(external->sections[i]);
    g_clear_pointer(&external->image, dwarf_image_free);
    g_free(external);
}

typedef struct external_file ExternalFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExternalFile, external_file_free)

/* GCC gives each type unit of a .dwo file a .debug_info.dwo of its own. The compilation unit is in the last.
 */
static GBytes *load_last_section(const struct elf_file *file, const char *name) {
    struct elf_file last = *file, rest = *file;
    for (const Elf64_Shdr *found; (found = elf_file_section(&rest, name));) {
        last = rest;
        rest.section_count -= (size_t)(found + 1 - rest.sections);
        rest.sections += found + 1 - rest.sections;
    }
    return elf_section_load(&last, name);
}

static struct external_file *external_file_read(const struct elf_file *file, uint64_t id) {
    struct external_file *external = g_new0(struct external_file, 1);
    external->id = id;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        external->sections[i] = load_last_section(file, section_name(id, i));
    return external;
}

static const struct dwarf_image *external_file_open(struct external_file *external, uint16_t machine) {
    if (external->opened) return external->image;
    external->opened = true;
    struct loose_section sections[SECTION_COUNT + 1];
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        GBytes *bytes = external->sections[i];
        sections[i] =
            (struct loose_section){section_name(external->id, i), bytes ? g_bytes_ref(bytes) : NULL, 0};
    }
    /* A dwz file may hold strings alone, which libdw does not take for DWARF. */
    static const uint32_t no_frames;
    GBytes *filler = external->id == DWZ_ID ? g_bytes_new_static(&no_frames, sizeof no_frames) : NULL;
    sections[SECTION_COUNT] = (struct loose_section){".debug_frame", filler, 0};
    external->image = dwarf_image_new(machine, sections, G_N_ELEMENTS(sections));
    return external->image;
}

static void external_file_append(const struct external_file *external, GByteArray *out) {
    uint64_t total = out->len, id = GUINT64_TO_LE(external->id);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (external->sections[i]) total += g_bytes_get_size(external->sections[i]);
    if (total > ENCODED_SIZE_MAX) return;
    g_byte_array_append(out, (const uint8_t *)&id, sizeof id);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        size_t size = 0;
        const uint8_t *data = external->sections[i] ? g_bytes_get_data(external->sections[i], &size) : NULL;
        uint32_t field = GUINT32_TO_LE(size);
        g_byte_array_append(out, (const uint8_t *)&field, sizeof field);
        if (size) g_byte_array_append(out, data, (guint)size);
    }
}

/* Returns NULL at the end, or if the bytes are damaged. */
static struct external_file *external_file_take(GBytes *encoded, struct cursor *c) {
    g_autoptr(ExternalFile) external = g_new0(struct external_file, 1);
    external->id = cursor_u64(c);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        size_t size = cursor_u32(c), offset = g_bytes_get_size(encoded) - cursor_left(c);
        cursor_take(c, size);
        if (c->failed) return NULL;
        external->sections[i] = g_bytes_new_from_bytes(encoded, offset, size);
    }
    return g_steal_pointer(&external);
}

static char *path_in(const char *folder, const char *name) {
    return name[0] == '/' ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

/* DWARF 5's .debug_sup, which both files have. Returns the file name, and leaves the checksum in `id`. */
static const char *read_sup_section(GBytes *section, struct cursor *id) {
    struct cursor c = cursor_of_bytes(section);
    cursor_take(&c, 3); /* the version, and which of the two files this is */
    const char *name = cursor_string(&c);
    uint64_t size = cursor_varint(&c);
    *id = cursor_part(&c, size);
    return name;
}

static struct cursor read_build_id_note(GBytes *note) {
    struct cursor c = cursor_of_bytes(note);
    Elf64_Nhdr header = {0};
    cursor_copy(&c, sizeof header, &header);
    cursor_take(&c, sizeof ELF_NOTE_GNU);
    return cursor_part(&c, header.n_descsz);
}

/* A dwz file has no segments, so its identity lacks the build-id. */
static bool has_id(const struct elf_file *file, struct cursor id) {
    g_autoptr(GBytes) note = elf_section_load(file, ".note.gnu.build-id");
    g_autoptr(GBytes) sup = elf_section_load(file, ".debug_sup");
    struct cursor own = read_build_id_note(note);
    if (sup) read_sup_section(sup, &own);
    return cursor_left(&own) == cursor_left(&id) && !memcmp(own.at, id.at, cursor_left(&id));
}

static bool append_if_dwz_file(const char *folder, const char *name, struct cursor id, GByteArray *out) {
    g_autofree char *path = path_in(folder, name);
    g_autoptr(ElfFile) file = elf_file_open(path);
    if (!file || !has_id(file, id)) return false;
    g_autoptr(ExternalFile) external = external_file_read(file, DWZ_ID);
    external_file_append(external, out);
    return true;
}

static void append_dwz_file(const struct elf_file *file, const char *folder, GByteArray *out) {
    g_autoptr(GBytes) link = elf_section_load(file, ".gnu_debugaltlink");
    g_autoptr(GBytes) sup = elf_section_load(file, ".debug_sup");
    struct cursor c = cursor_of_bytes(link);
    const char *name = sup ? read_sup_section(sup, &c) : cursor_string(&c);
    if (!name || !cursor_left(&c) || cursor_left(&c) > BUILD_ID_MAX) return;
    if (append_if_dwz_file(folder, name, c, out)) return;

    /* In a sysroot or an unpacked package, the debug root is the one that holds the file itself. */
    const char *root = g_strrstr(folder, DEBUG_ROOT);
    g_autofree char *sysroot = root ? g_strndup(folder, (size_t)(root - folder)) : NULL;
    if (root && root != folder && name[0] == '/' && append_if_dwz_file(sysroot, name + 1, c, out)) return;
    g_autofree char *base_name = g_path_get_basename(name);
    if (append_if_dwz_file(folder, base_name, c, out)) return;

    g_autofree char *by_id = build_id_path(c.at, cursor_left(&c));
    append_if_dwz_file(DEBUG_ROOT, by_id, c, out);
}

static bool append_if_split_unit(struct external_file *external, uint16_t machine, GByteArray *out) {
    const struct dwarf_image *image = external_file_open(external, machine);
    if (!image || !dwarf_image_find_split_unit(image, external->id, &(Dwarf_Die){0})) return false;
    external_file_append(external, out);
    return true;
}

/* Takes the units that it finds out of `skeletons`. */
static void append_from_package(const char *path, GArray *skeletons, GByteArray *out) {
    g_autoptr(ElfFile) file = elf_file_open(path);
    g_autoptr(SplitPackage) package = file ? split_package_new(file) : NULL;
    for (guint i = skeletons->len; package && i-- > 0;) {
        g_autoptr(ExternalFile) external = g_new0(struct external_file, 1);
        external->id = dwarf_image_unit_id(g_array_index(skeletons, Dwarf_Die, i).cu);
        if (split_package_read(package, external->id, external->sections) &&
            append_if_split_unit(external, file->machine, out))
            g_array_remove_index_fast(skeletons, i);
    }
}

/* A relative link starts from the file itself, not from a build-id link to it. */
static char *real_path_of(const char *path) {
    char *real = realpath(path, NULL);
    return real ? real : g_strdup(path);
}

/* The files that exist, of those that may be the module's package. */
static GPtrArray *find_packages(const struct external_dwarf_places *places) {
    g_autofree char *real = real_path_of(places->dwarf_path);
    g_autofree char *stem =
        g_strndup(real, strlen(real) - (g_str_has_suffix(real, ".debug") ? strlen(".debug") : 0));
    g_autofree char *under_root = g_build_filename(DEBUG_ROOT, places->module_path, NULL);
    const char *names[] = {places->module_path, places->dwarf_path, real, stem, under_root};
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        char *path = g_strconcat(names[i], ".dwp", NULL);
        g_ptr_array_add(paths, path);
        debug_search_add_path(places->search, path, paths);
    }
    debug_search_add_packages(places->search, paths);
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < paths->len; i++)
        if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR) &&
            !g_ptr_array_find_with_equal_func(found, paths->pdata[i], g_str_equal, NULL))
            g_ptr_array_add(found, g_strdup(paths->pdata[i]));
    return found;
}

static const char *own_string(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static void append_split_file(Dwarf_Die *skeleton, const char *folder, struct debug_search *search,
                              GByteArray *out) {
    const char *name = own_string(skeleton, DW_AT_dwo_name);
    if (!name) name = own_string(skeleton, DW_AT_GNU_dwo_name);
    if (!name) return;
    const char *compiled_in = own_string(skeleton, DW_AT_comp_dir);
    g_autofree char *base_name = g_path_get_basename(name);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, path_in(compiled_in ? compiled_in : folder, name));
    /* The build folder may have been moved, or the files copied beside the module. */
    g_ptr_array_add(paths, path_in(folder, name));
    g_ptr_array_add(paths, path_in(folder, base_name));
    debug_search_add_path(search, paths->pdata[0], paths);
    debug_search_add_path(search, name, paths);
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(ElfFile) file = elf_file_open(paths->pdata[i]);
        g_autoptr(ExternalFile) external =
            file ? external_file_read(file, dwarf_image_unit_id(skeleton->cu)) : NULL;
        if (external && append_if_split_unit(external, file->machine, out)) return;
    }
}

static char *folder_of(const struct external_dwarf_places *places) {
    g_autofree char *real = real_path_of(places->dwarf_path);
    return g_path_get_dirname(real);
}

/* What it takes to read skeleton units. */
static const enum part_kind skeleton_parts[] = {PART_DEBUG_INFO, PART_DEBUG_ABBREV, PART_DEBUG_STR,
                                                PART_DEBUG_LINE_STR, PART_DEBUG_STR_OFFSETS};

/* `known` may be NULL. */
static void append_split_units(const struct part *parts, uint16_t machine,
                               const struct external_dwarf_places *places, const struct external_dwarf *known,
                               GByteArray *out) {
    struct loose_section sections[G_N_ELEMENTS(skeleton_parts)];
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        sections[i] =
            (struct loose_section){part_name(skeleton_parts[i]), part_load(&parts[skeleton_parts[i]]), 0};
    g_autoptr(DwarfImage) image = dwarf_image_new(machine, sections, G_N_ELEMENTS(sections));
    if (!image) return;
    g_autoptr(GArray) skeletons = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(image->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;) {
        uint64_t id = dwarf_image_unit_id(unit);
        if (type == DW_UT_skeleton && id != DWZ_ID && !(known && g_hash_table_contains(known->by_id, &id)))
            g_array_append_val(skeletons, die);
    }
    if (!skeletons->len) return;
    g_autoptr(GPtrArray) packages = find_packages(places);
    for (guint i = 0; i < packages->len && skeletons->len; i++)
        append_from_package(packages->pdata[i], skeletons, out);
    g_autofree char *folder = folder_of(places);
    for (guint i = 0; i < skeletons->len; i++)
        append_split_file(&g_array_index(skeletons, Dwarf_Die, i), folder, places->search, out);
}

void external_dwarf_encode(const struct elf_file *file, const struct external_dwarf_places *places,
                           GByteArray *out) {
    g_autofree char *folder = folder_of(places);
    append_dwz_file(file, folder, out);
    /* Split units need this section, so most modules are spared the reading of their DWARF. */
    if (!elf_section_part(file, ".debug_addr").source) return;
    struct part parts[PART_COUNT] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(skeleton_parts); i++)
        parts[skeleton_parts[i]] = elf_section_part(file, part_name(skeleton_parts[i]));
    append_split_units(parts, file->machine, places, NULL, out);
}

bool external_dwarf_may_be_added(const struct contents *stored, const struct external_dwarf_places *places) {
    if (!stored->parts[PART_DEBUG_ADDR].source) return false;
    g_autoptr(GPtrArray) packages = find_packages(places);
    return packages->len || debug_search_has_folders(places->search);
}

void external_dwarf_encode_missing(const struct contents *stored, GBytes *encoded,
                                   const struct external_dwarf_places *places, GByteArray *out) {
    struct external_dwarf *known = external_dwarf_parse(encoded, stored->machine);
    append_split_units(stored->parts, stored->machine, places, known, out);
    external_dwarf_free(known);
}

struct external_dwarf *external_dwarf_parse(GBytes *encoded, uint16_t machine) {
    struct external_dwarf *dwarf = g_new(struct external_dwarf, 1);
    *dwarf = (struct external_dwarf){
        machine, g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, external_file_free)};
    struct cursor c = cursor_of_bytes(encoded);
    for (struct external_file *next; (next = external_file_take(encoded, &c));)
        g_hash_table_replace(dwarf->by_id, &next->id, next);
    return dwarf;
}

void external_dwarf_free(struct external_dwarf *dwarf) {
    g_hash_table_unref(dwarf->by_id);
    g_free(dwarf);
}

static const struct dwarf_image *open_by_id(struct external_dwarf *dwarf, uint64_t id) {
    struct external_file *external = g_hash_table_lookup(dwarf->by_id, &id);
    return external ? external_file_open(external, dwarf->machine) : NULL;
}

const struct dwarf_image *external_dwarf_dwz_file(struct external_dwarf *dwarf) {
    return open_by_id(dwarf, DWZ_ID);
}

const struct dwarf_image *external_dwarf_split_file(struct external_dwarf *dwarf, uint64_t id) {
    return id == DWZ_ID ? NULL : open_by_id(dwarf, id);
}
