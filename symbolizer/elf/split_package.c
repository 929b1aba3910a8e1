#include "symbolizer/elf/split_package.h"

#include "symbolizer/elf/elf_section.h"

#define INDEX_SECTION ".debug_cu_index"

enum { GNU_VERSION = 2, STANDARD_VERSION = 5, COLUMNS_MAX = 16 };

struct split_package {
    const struct elf_file *file;
    GBytes *index;
    uint32_t version, column_count, unit_count;
    GHashTable *rows;                      /* a unit's id, in `index` -> its row, from 1 */
    struct cursor columns, offsets, sizes; /* in `index`; the last two have a u32 for each row and column */
    bool loaded;
    GBytes *sections[SPLIT_SECTION_COUNT]; /* each may be NULL */
};

const char *split_section_name(enum split_section section) {
    static const char *const names[SPLIT_SECTION_COUNT] = {".debug_info.dwo", ".debug_abbrev.dwo",
                                                           ".debug_str.dwo", ".debug_str_offsets.dwo",
                                                           ".debug_rnglists.dwo"};
    return names[section];
}

bool elf_is_split_package(const struct elf_file *file) {
    return elf_section_part(file, INDEX_SECTION).source;
}

struct split_package *split_package_new(const struct elf_file *file) {
    g_autoptr(SplitPackage) package = g_new0(struct split_package, 1);
    package->file = file;
    package->rows = g_hash_table_new(g_int64_hash, g_int64_equal);
    package->index = elf_section_load(file, INDEX_SECTION);
    struct cursor c = cursor_of_bytes(package->index);
    package->version = cursor_u32(&c);
    package->column_count = cursor_u32(&c);
    package->unit_count = cursor_u32(&c);
    uint64_t slot_count = cursor_u32(&c);
    if ((package->version != GNU_VERSION && package->version != STANDARD_VERSION) ||
        package->column_count > COLUMNS_MAX)
        return NULL;
    uint64_t row_size = package->column_count * sizeof(uint32_t);
    struct cursor ids = cursor_part(&c, slot_count * sizeof(uint64_t));
    struct cursor rows = cursor_part(&c, slot_count * sizeof(uint32_t));
    package->columns = cursor_part(&c, row_size);
    package->offsets = cursor_part(&c, package->unit_count * row_size);
    package->sizes = cursor_part(&c, package->unit_count * row_size);
    if (c.failed) return NULL;
    for (uint64_t slot = 0; slot < slot_count; slot++) {
        const void *id = cursor_take(&ids, sizeof(uint64_t));
        uint32_t row = cursor_u32(&rows);
        if (row && row <= package->unit_count)
            g_hash_table_insert(package->rows, (void *)id, GUINT_TO_POINTER(row));
    }
    return g_steal_pointer(&package);
}

void split_package_free(struct split_package *package) {
    for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++) g_bytes_unref(package->sections[i]);
    g_hash_table_unref(package->rows);
    g_bytes_unref(package->index);
    g_free(package);
}

/* The DW_SECT_* that heads a section's column. Version 2 has no range lists, and gives their number to
 * macros. */
static uint32_t column_of(const struct split_package *package, enum split_section section) {
    static const uint32_t numbers[SPLIT_SECTION_COUNT] = {
        [SPLIT_INFO] = 1, [SPLIT_ABBREV] = 3, [SPLIT_STR_OFFSETS] = 6, [SPLIT_RNGLISTS] = 8};
    return section == SPLIT_RNGLISTS && package->version == GNU_VERSION ? 0 : numbers[section];
}

/* NULL if the unit has no part in the section, or one that lies outside it. */
static GBytes *contribution(const struct split_package *package, uint32_t row, enum split_section section) {
    struct cursor columns = package->columns, offsets = package->offsets, sizes = package->sizes;
    uint64_t before = (uint64_t)(row - 1) * package->column_count * sizeof(uint32_t);
    cursor_take(&offsets, before);
    cursor_take(&sizes, before);
    GBytes *whole = package->sections[section];
    uint32_t wanted = column_of(package, section);
    for (uint32_t i = 0; whole && wanted && i < package->column_count; i++) {
        uint64_t offset = cursor_u32(&offsets), size = cursor_u32(&sizes);
        if (cursor_u32(&columns) == wanted && offset + size <= g_bytes_get_size(whole))
            return g_bytes_new_from_bytes(whole, offset, size);
    }
    return NULL;
}

/*
 * All units share one section of strings, and reach it only through their tables of offsets. This gives a
 * unit a section with just its own strings, and a table that points into that.
 */
static bool take_strings(GBytes *shared, GBytes *unit, GBytes *table, GBytes **own, GBytes **own_table) {
    struct cursor header = cursor_of_bytes(unit);
    size_t offset_size = cursor_u32(&header) == UINT32_MAX ? 8 : 4;
    if (offset_size == 8) cursor_u64(&header);
    uint16_t version = cursor_u16(&header);

    g_autoptr(GByteArray) strings = g_byte_array_new(), offsets = g_byte_array_new();
    struct cursor c = cursor_of_bytes(table);
    size_t header_size = version >= 5 ? 2 * offset_size : 0;
    if (cursor_left(&c) < header_size) return false;
    g_byte_array_append(offsets, cursor_take(&c, header_size), (guint)header_size);
    while (cursor_left(&c) >= offset_size) {
        const char *text = elf_string_at(shared, cursor_uint(&c, offset_size));
        /* A table names each string once, so more than all of them means damage. */
        if (!text || strings->len > g_bytes_get_size(shared)) return false;
        uint64_t offset = GUINT64_TO_LE(strings->len);
        g_byte_array_append(offsets, (const uint8_t *)&offset, (guint)offset_size);
        g_byte_array_append(strings, (const uint8_t *)text, (guint)strlen(text) + 1);
    }
    *own = g_byte_array_free_to_bytes(g_steal_pointer(&strings));
    *own_table = g_byte_array_free_to_bytes(g_steal_pointer(&offsets));
    return true;
}

bool split_package_read(struct split_package *package, uint64_t id, GBytes *out[SPLIT_SECTION_COUNT]) {
    uint32_t row = GPOINTER_TO_UINT(g_hash_table_lookup(package->rows, &id));
    if (!row) return false;
    for (size_t i = 0; !package->loaded && i < SPLIT_SECTION_COUNT; i++)
        package->sections[i] = elf_section_load(package->file, split_section_name(i));
    package->loaded = true;

    g_autoptr(GBytes) unit = contribution(package, row, SPLIT_INFO);
    g_autoptr(GBytes) table = contribution(package, row, SPLIT_STR_OFFSETS);
    if (!unit || !table ||
        !take_strings(package->sections[SPLIT_STR], unit, table, &out[SPLIT_STR], &out[SPLIT_STR_OFFSETS]))
        return false;
    out[SPLIT_INFO] = g_steal_pointer(&unit);
    out[SPLIT_ABBREV] = contribution(package, row, SPLIT_ABBREV);
    out[SPLIT_RNGLISTS] = contribution(package, row, SPLIT_RNGLISTS);
    return true;
}
