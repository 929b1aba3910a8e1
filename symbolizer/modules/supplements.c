#include "symbolizer/modules/supplements.h"

#include <dwarf.h>

#include "symbolizer/modules/debug_search.h"
#include "symbolizer/modules/elf_section.h"

enum { DWZ_ID = 0, SECTION_COUNT = 5, ENCODED_SIZE_MAX = 1 << 30 };

struct supplement {
    uint64_t id;
    GBytes *sections[SECTION_COUNT]; /* each may be NULL */
    bool opened;
    struct dwarf_image *image; /* or NULL */
};

struct supplements {
    uint16_t machine;
    GHashTable *by_id;
};

static const char *section_name(uint64_t id, size_t index) {
    static const char *const names[SECTION_COUNT][2] = {
        {".debug_info", ".debug_info.dwo"},         {".debug_abbrev", ".debug_abbrev.dwo"},
        {".debug_str", ".debug_str.dwo"},           {".debug_str_offsets", ".debug_str_offsets.dwo"},
        {".debug_rnglists", ".debug_rnglists.dwo"},
    };
    return names[index][id != DWZ_ID];
}

static void supplement_free(void *data) {
    struct supplement *supplement = data;
    for (size_t i = 0; i < SECTION_COUNT; i++) g_bytes_unref(supplement->sections[i]);
    g_clear_pointer(&supplement->image, dwarf_image_free);
    g_free(supplement);
}

typedef struct supplement Supplement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supplement, supplement_free)

static struct supplement *supplement_read(const struct elf_file *file, uint64_t id) {
    struct supplement *supplement = g_new0(struct supplement, 1);
    supplement->id = id;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        supplement->sections[i] = elf_section_load(file, section_name(id, i));
    return supplement;
}

static const struct dwarf_image *supplement_open(struct supplement *supplement, uint16_t machine) {
    if (supplement->opened) return supplement->image;
    supplement->opened = true;
    struct loose_section sections[SECTION_COUNT + 1];
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        GBytes *bytes = supplement->sections[i];
        sections[i] =
            (struct loose_section){section_name(supplement->id, i), bytes ? g_bytes_ref(bytes) : NULL, 0};
    }
    /* A dwz file may hold strings alone, which libdw does not take for DWARF. */
    static const uint32_t no_frames;
    GBytes *filler = supplement->id == DWZ_ID ? g_bytes_new_static(&no_frames, sizeof no_frames) : NULL;
    sections[SECTION_COUNT] = (struct loose_section){".debug_frame", filler, 0};
    supplement->image = dwarf_image_new(machine, sections, G_N_ELEMENTS(sections));
    return supplement->image;
}

static void supplement_append(const struct supplement *supplement, GByteArray *out) {
    uint64_t total = out->len, id = GUINT64_TO_LE(supplement->id);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (supplement->sections[i]) total += g_bytes_get_size(supplement->sections[i]);
    if (total > ENCODED_SIZE_MAX) return;
    g_byte_array_append(out, (const uint8_t *)&id, sizeof id);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        size_t size = 0;
        const uint8_t *data =
            supplement->sections[i] ? g_bytes_get_data(supplement->sections[i], &size) : NULL;
        uint32_t field = GUINT32_TO_LE(size);
        g_byte_array_append(out, (const uint8_t *)&field, sizeof field);
        if (size) g_byte_array_append(out, data, (guint)size);
    }
}

/* Returns NULL at the end, or if the bytes are damaged. */
static struct supplement *supplement_take(GBytes *encoded, struct cursor *c) {
    g_autoptr(Supplement) supplement = g_new0(struct supplement, 1);
    supplement->id = cursor_u64(c);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        size_t size = cursor_u32(c), offset = g_bytes_get_size(encoded) - cursor_left(c);
        cursor_take(c, size);
        if (c->failed) return NULL;
        supplement->sections[i] = g_bytes_new_from_bytes(encoded, offset, size);
    }
    return g_steal_pointer(&supplement);
}

static struct elf_file *open_in(const char *folder, const char *name) {
    g_autofree char *path = name[0] == '/' ? g_strdup(name) : g_build_filename(folder, name, NULL);
    return elf_file_open(path);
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
    g_autoptr(ElfFile) file = open_in(folder, name);
    if (!file || !has_id(file, id)) return false;
    g_autoptr(Supplement) supplement = supplement_read(file, DWZ_ID);
    supplement_append(supplement, out);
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

static bool append_if_split_file(const char *folder, const char *name, uint64_t id, GByteArray *out) {
    g_autoptr(ElfFile) file = open_in(folder, name);
    if (!file) return false;
    g_autoptr(Supplement) supplement = supplement_read(file, id);
    const struct dwarf_image *image = supplement_open(supplement, file->machine);
    if (!image || !dwarf_image_find_split_unit(image, id, &(Dwarf_Die){0})) return false;
    supplement_append(supplement, out);
    return true;
}

static const char *own_string(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static void append_split_file(Dwarf_Die *skeleton, const char *folder, GByteArray *out) {
    uint64_t id = dwarf_image_unit_id(skeleton->cu);
    const char *name = own_string(skeleton, DW_AT_dwo_name);
    if (!name) name = own_string(skeleton, DW_AT_GNU_dwo_name);
    if (!name || id == DWZ_ID) return;
    const char *compiled_in = own_string(skeleton, DW_AT_comp_dir);
    if (compiled_in && append_if_split_file(compiled_in, name, id, out)) return;
    /* The build folder may have been moved, or the files copied beside the module. */
    if (append_if_split_file(folder, name, id, out)) return;
    g_autofree char *base_name = g_path_get_basename(name);
    append_if_split_file(folder, base_name, id, out);
}

static void append_split_files(const struct elf_file *file, const char *folder, GByteArray *out) {
    /* Split units need this section, so most modules are spared the reading of their DWARF. */
    if (!elf_section_part(file, ".debug_addr").source) return;
    struct loose_section sections[] = {
        {.name = ".debug_info"},     {.name = ".debug_abbrev"},      {.name = ".debug_str"},
        {.name = ".debug_line_str"}, {.name = ".debug_str_offsets"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        sections[i].bytes = elf_section_load(file, sections[i].name);
    g_autoptr(DwarfImage) image = dwarf_image_new(file->machine, sections, G_N_ELEMENTS(sections));
    if (!image) return;
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(image->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
        if (type == DW_UT_skeleton) append_split_file(&die, folder, out);
}

void supplements_encode(const struct elf_file *file, const char *path, GByteArray *out) {
    /* A relative link starts from the file itself, not from a build-id link to it. */
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *folder = g_path_get_dirname(real_path ? real_path : path);
    append_dwz_file(file, folder, out);
    append_split_files(file, folder, out);
}

struct supplements *supplements_parse(GBytes *encoded, uint16_t machine) {
    struct supplements *supplements = g_new(struct supplements, 1);
    *supplements = (struct supplements){
        machine, g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, supplement_free)};
    struct cursor c = cursor_of_bytes(encoded);
    for (struct supplement *next; (next = supplement_take(encoded, &c));)
        g_hash_table_replace(supplements->by_id, &next->id, next);
    return supplements;
}

void supplements_free(struct supplements *supplements) {
    g_hash_table_unref(supplements->by_id);
    g_free(supplements);
}

static const struct dwarf_image *open_by_id(struct supplements *supplements, uint64_t id) {
    struct supplement *supplement = g_hash_table_lookup(supplements->by_id, &id);
    return supplement ? supplement_open(supplement, supplements->machine) : NULL;
}

const struct dwarf_image *supplements_dwz_file(struct supplements *supplements) {
    return open_by_id(supplements, DWZ_ID);
}

const struct dwarf_image *supplements_split_file(struct supplements *supplements, uint64_t id) {
    return id == DWZ_ID ? NULL : open_by_id(supplements, id);
}
