#include "symbolizer/elf/cfi_table.h"

#include <dwarf.h>

struct search_row {
    uint64_t start;  /* of the code */
    uint64_t offset; /* of its FDE */
};

struct indexed_section {
    GBytes *bytes;
    struct cfi_section section;
    GArray *rows; /* struct search_row, by start; NULL if the section is missing */
};

/* Never changes once built, which is all that thread safety needs. */
struct cfi_table {
    uint16_t machine;
    struct indexed_section eh_frame, debug_frame;
};

/* Takes the linker's table, if it has the one layout that linkers write and belongs to this section. */
static bool read_search_table(struct indexed_section *indexed, GBytes *header, uint64_t address) {
    static const uint8_t layout[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                     DW_EH_PE_datarel | DW_EH_PE_sdata4};
    if (!header) return false;
    struct cursor c = cursor_over(g_bytes_get_data(header, NULL), g_bytes_get_size(header));
    const void *encodings = cursor_take(&c, sizeof layout);
    uint64_t eh_frame = address + sizeof layout + (int32_t)cursor_u32(&c);
    uint32_t count = cursor_u32(&c);
    if (c.failed || memcmp(encodings, layout, sizeof layout) != 0 || eh_frame != indexed->section.address ||
        count == 0 || count > cursor_left(&c) / (2 * sizeof(int32_t)))
        return false;

    g_array_set_size(indexed->rows, count);
    struct search_row *rows = &g_array_index(indexed->rows, struct search_row, 0);
    for (uint32_t i = 0; i < count; i++) {
        rows[i].start = address + (int32_t)cursor_u32(&c);
        rows[i].offset = address + (int32_t)cursor_u32(&c) - eh_frame;
    }
    return true;
}

static int compare_rows(const void *left, const void *right) {
    const struct search_row *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void build_search_table(struct indexed_section *indexed) {
    for (uint64_t offset = 0, next; offset < indexed->section.size; offset = next) {
        struct cfi_entry entry;
        /* Functions that the linker discarded stay behind at address 0, where they can overlap real code. */
        if (!cfi_entry_read(&indexed->section, offset, &next, &entry) || entry.start == 0) continue;
        struct search_row row = {entry.start, offset};
        g_array_append_val(indexed->rows, row);
    }
    g_array_sort(indexed->rows, compare_rows);
}

static void section_init(struct indexed_section *indexed, GBytes *bytes, uint64_t address, bool is_eh_frame) {
    indexed->bytes = g_bytes_ref(bytes);
    indexed->section =
        (struct cfi_section){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), address, is_eh_frame};
    indexed->rows = g_array_new(FALSE, FALSE, sizeof(struct search_row));
}

static void section_deinit(struct indexed_section *indexed) {
    g_clear_pointer(&indexed->bytes, g_bytes_unref);
    g_clear_pointer(&indexed->rows, g_array_unref);
}

static size_t row_count(const struct indexed_section *indexed) {
    return indexed->rows ? indexed->rows->len : 0;
}

static bool section_find(const struct indexed_section *indexed, uint64_t address, struct cfi_entry *entry) {
    size_t low = 0, high = row_count(indexed);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(indexed->rows, struct search_row, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0) return false;

    uint64_t offset = g_array_index(indexed->rows, struct search_row, low - 1).offset, next;
    struct cfi_entry found;
    if (!cfi_entry_read(&indexed->section, offset, &next, &found) || address - found.start >= found.size)
        return false;
    *entry = found;
    return true;
}

struct cfi_table *cfi_table_new(const struct cfi_sections *sections) {
    struct cfi_table *table = g_new0(struct cfi_table, 1);
    table->machine = sections->machine;
    if (sections->eh_frame) {
        section_init(&table->eh_frame, sections->eh_frame, sections->eh_frame_address, true);
        if (!read_search_table(&table->eh_frame, sections->eh_frame_hdr, sections->eh_frame_hdr_address))
            build_search_table(&table->eh_frame);
    }
    if (sections->debug_frame) {
        section_init(&table->debug_frame, sections->debug_frame, 0, false);
        build_search_table(&table->debug_frame);
    }
    if (row_count(&table->eh_frame) + row_count(&table->debug_frame) == 0)
        g_clear_pointer(&table, cfi_table_free);
    return table;
}

void cfi_table_free(struct cfi_table *table) {
    if (!table) return;
    section_deinit(&table->eh_frame);
    section_deinit(&table->debug_frame);
    g_free(table);
}

uint16_t cfi_table_machine(const struct cfi_table *table) { return table->machine; }

bool cfi_table_find(const struct cfi_table *table, uint64_t address, struct cfi_entry *entry) {
    return section_find(&table->eh_frame, address, entry) ||
           section_find(&table->debug_frame, address, entry);
}
