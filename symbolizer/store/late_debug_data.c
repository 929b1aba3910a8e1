#include "symbolizer/store/late_debug_data.h"

#include "symbolizer/elf/elf_section.h"
#include "symbolizer/elf/symbol_table.h"
#include "symbolizer/store/external_dwarf.h"
#include "symbolizer/store/harvest.h"

static bool has_lines(const struct contents *contents) { return contents->parts[PART_DEBUG_LINE].source; }

bool late_debug_data_can_help(const struct contents *stored) {
    return !has_lines(stored) || !stored->has_all_symbols;
}

/* Looks at headers only, since most searches find nothing new and reading symbols is slow. */
static bool offers_more(const struct elf_file *file, const struct contents *stored) {
    return file && ((!has_lines(stored) && elf_has_dwarf(file)) ||
                    (!stored->has_all_symbols && debug_file_has_symbols(file)));
}

/* Takes a set of parts whole or not at all: a damaged one would stand in the way of a good one later. */
static bool take_parts(struct contents *stored, struct contents *found, unsigned set) {
    bool any = false;
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (!(set & 1u << i) || !found->parts[i].source) continue;
        g_autoptr(GBytes) bytes = part_load(&found->parts[i]);
        if (!bytes) return false;
        any = true;
    }
    for (size_t i = 0; any && i < PART_COUNT; i++) {
        if (!(set & 1u << i)) continue;
        struct part old = stored->parts[i];
        stored->parts[i] = found->parts[i];
        found->parts[i] = old;
    }
    return any;
}

bool late_debug_data_add(struct contents *stored, const struct elf_file *original, const char *path,
                         struct debug_search *search) {
    g_autofree char *debug_path = NULL;
    g_autoptr(ElfFile) debug = original ? debug_file_find(search, original, path, &debug_path)
                                        : debug_file_find_by_id(search, &stored->identity, path, &debug_path);
    if (!offers_more(original, stored) && !offers_more(debug, stored)) return false;
    g_autoptr(Contents) found =
        harvest_contents(original ? original : debug, original ? path : debug_path, search, PARTS_ALL);

    bool gained = !has_lines(stored) && has_lines(found) && take_parts(stored, found, PARTS_DWARF);
    /* The symbols part also carries the split units and the dwz file that new DWARF refers to. */
    bool better_symbols = found->has_all_symbols ? gained || !stored->has_all_symbols
                                                 : gained && original && !stored->has_all_symbols;
    if (better_symbols && take_parts(stored, found, PARTS_SYMBOLS)) {
        stored->has_all_symbols = found->has_all_symbols;
        gained = true;
    }
    if (!stored->parts[PART_DEBUG_FRAME].source) gained |= take_parts(stored, found, 1u << PART_DEBUG_FRAME);
    return gained;
}

bool late_debug_data_add_split_units(struct contents *stored, const char *path, struct debug_search *search) {
    struct part *part = &stored->parts[PART_SYMBOLS];
    struct external_dwarf_places places = {path, stored->parts[PART_DEBUG_INFO].origin, search};
    g_autoptr(GBytes) old =
        places.dwarf_path && external_dwarf_may_be_added(stored, &places) ? part_load(part) : NULL;
    struct symbol_table *table = old ? symbol_table_parse(old) : NULL;
    if (!table) return false;
    g_autoptr(GBytes) known = symbol_table_external_dwarf(table);
    symbol_table_free(table);

    /* The external DWARF ends the symbols part, so more can follow it. */
    size_t size = g_bytes_get_size(old);
    GByteArray *longer = g_byte_array_append(g_byte_array_new(), g_bytes_get_data(old, NULL), (guint)size);
    external_dwarf_encode_missing(stored, known, &places, longer);
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(longer);
    if (g_bytes_get_size(bytes) == size) return false;
    source_unref(part->source);
    size = g_bytes_get_size(bytes);
    *part = (struct part){
        .source = source_of_bytes(bytes), .encoded_size = size, .size = size, .origin = part->origin};
    return true;
}
