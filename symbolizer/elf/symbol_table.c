#include "symbolizer/elf/symbol_table.h"

#include "base/order.h"
#include "common/cursor.h"
#include "symbolizer/elf/mini_debug.h"

enum { NAME_LENGTH_MAX = UINT16_MAX, NAMES_SIZE_MAX = 1 << 30, VERSION_HIDDEN = 0x8000 };

struct candidate {
    uint64_t start, end; /* without a size, `end` is that of the section */
    const char *name;
    uint16_t length;
    uint8_t rank; /* the lowest is the best alias */
    bool sized;
};

struct symbol {
    uint64_t start;
    uint32_t size, name_offset;
};

struct symbol_table {
    GBytes *encoded;
    size_t count, external_dwarf_offset;
    struct symbol symbols[];
};

/* Prefers `strdup` to `__strdup`, both to the local `__GI___strdup`, and `free` to the retired `cfree`. */
static uint8_t alias_rank(const Elf64_Sym *symbol, const char *name, bool retired) {
    unsigned binding = ELF64_ST_BIND(symbol->st_info), underscores = 0;
    while (underscores < 3 && name[underscores] == '_') underscores++;
    return (uint8_t)((ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE) << 5 | (binding == STB_LOCAL) << 4 |
                     retired << 3 | underscores << 1 | (binding == STB_WEAK));
}

/* Returns the symbol's section if the symbol is of that kind. Assembly often leaves the type of code out. */
static const Elf64_Shdr *section_of(const struct elf_file *file, const Elf64_Sym *symbol,
                                    enum symbol_kind kind) {
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (kind == SYMBOLS_OF_CODE
            ? type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE
            : type != (kind == SYMBOLS_OF_DATA ? STT_OBJECT : STT_TLS) || !symbol->st_size)
        return NULL;
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= MIN(file->section_count, SHN_LORESERVE))
        return NULL;
    const Elf64_Shdr *section = &file->sections[symbol->st_shndx];
    return kind != SYMBOLS_OF_CODE || section->sh_flags & SHF_EXECINSTR ? section : NULL;
}

/* Arm's mapping symbols, assembler labels and annobin's markers. */
static bool is_marker(const Elf64_Sym *symbol, const char *name) {
    return ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE && (name[0] == '$' || name[0] == '.');
}

/* The names point into string tables, which are added to `keep`. */
static void collect(const struct elf_file *file, uint32_t type, enum symbol_kind kind, GArray *candidates,
                    GPtrArray *keep) {
    const Elf64_Shdr *table = elf_file_section_of_type(file, type);
    if (!table || table->sh_link >= file->section_count) return;
    g_autoptr(GBytes) entries = elf_file_read(file, table);
    GBytes *strings = entries ? elf_file_read(file, &file->sections[table->sh_link]) : NULL;
    if (!strings) return;
    g_ptr_array_add(keep, strings);
    g_autoptr(GBytes) version_bytes =
        type == SHT_DYNSYM ? elf_file_read(file, elf_file_section_of_type(file, SHT_GNU_versym)) : NULL;
    struct cursor versions = cursor_of_bytes(version_bytes);

    struct cursor c = cursor_of_bytes(entries);
    for (Elf64_Sym symbol; cursor_copy(&c, sizeof symbol, &symbol);) {
        bool retired = cursor_u16(&versions) & VERSION_HIDDEN;
        const Elf64_Shdr *section = section_of(file, &symbol, kind);
        const char *name = section ? elf_string_at(strings, symbol.st_name) : NULL;
        if (!name || is_marker(&symbol, name)) continue;
        size_t length = strnlen(name, NAME_LENGTH_MAX);
        const char *version = memchr(name, '@', length);
        if (version) {
            length = (size_t)(version - name);
            retired |= version[1] != '@';
        }
        struct candidate candidate = {
            .start = symbol.st_value,
            .end = symbol.st_size ? symbol.st_value + symbol.st_size : section->sh_addr + section->sh_size,
            .name = name,
            .length = (uint16_t)length,
            .rank = alias_rank(&symbol, name, retired),
            .sized = symbol.st_size != 0,
        };
        if (length && candidate.start < candidate.end) g_array_append_val(candidates, candidate);
    }
}

static int by_start_then_merit(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    if (a->start != b->start) return ORDER(a->start, b->start);
    if (a->sized != b->sized) return b->sized - a->sized;
    if (a->rank != b->rank) return a->rank - b->rank;
    return a->length != b->length ? a->length - b->length : memcmp(a->name, b->name, a->length);
}

/* Keeps the best alias at each address, and drops mere labels inside functions. Returns the new count. */
static size_t keep_best(struct candidate *candidates, size_t count) {
    size_t kept = 0;
    uint64_t covered = 0;
    for (size_t i = 0; i < count; i++) {
        struct candidate next = candidates[i];
        if (kept && candidates[kept - 1].start == next.start) continue;
        if (!next.sized && next.start < covered) continue;
        if (next.sized) covered = MAX(covered, next.end);
        candidates[kept++] = next;
    }
    return kept;
}

struct encoder {
    GString *ranges, *names;
    uint64_t count, end;
};

static void append_varint(GString *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

static void emit(struct encoder *encoder, const struct candidate *symbol, uint64_t start, uint64_t limit) {
    uint64_t end = MIN(symbol->end, limit);
    if (start >= end || end - start > UINT32_MAX || encoder->names->len > NAMES_SIZE_MAX) return;
    append_varint(encoder->ranges, start - encoder->end);
    append_varint(encoder->ranges, end - start);
    g_string_append_len(encoder->names, symbol->name, symbol->length);
    g_string_append_c(encoder->names, '\0');
    encoder->count++;
    encoder->end = end;
}

static GBytes *encode(const struct candidate *symbols, size_t count, const GByteArray *external_dwarf) {
    g_autoptr(GString) ranges = g_string_new(NULL);
    struct encoder encoder = {.ranges = ranges, .names = g_string_new(NULL)};
    const struct candidate *outer = NULL;
    for (size_t i = 0; i < count; i++) {
        uint64_t limit = i + 1 < count ? symbols[i + 1].start : UINT64_MAX;
        emit(&encoder, &symbols[i], symbols[i].start, limit);
        /* A function that encloses another goes on after it. */
        if (outer) emit(&encoder, outer, symbols[i].end, limit);
        if (symbols[i].sized && (!outer || symbols[i].end > outer->end)) outer = &symbols[i];
    }
    g_string_append_len(encoder.names, (const char *)external_dwarf->data, external_dwarf->len);
    g_autoptr(GString) head = g_string_new(NULL);
    append_varint(head, encoder.count);
    g_string_append_len(head, ranges->str, (gssize)ranges->len);
    return g_string_free_to_bytes(g_string_prepend_len(encoder.names, head->str, (gssize)head->len));
}

GBytes *symbol_table_encode(const struct elf_file *file, const struct elf_file *debug_file,
                            enum symbol_kind kind, const GByteArray *external_dwarf) {
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
    g_autoptr(GPtrArray) keep = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    collect(file, SHT_SYMTAB, kind, candidates, keep);
    collect(file, SHT_DYNSYM, kind, candidates, keep);
    if (debug_file) collect(debug_file, SHT_SYMTAB, kind, candidates, keep);
    g_autoptr(ElfFile) mini = mini_debug_open(file);
    if (mini) collect(mini, SHT_SYMTAB, kind, candidates, keep);
    if (!candidates->len && !external_dwarf->len) return NULL;
    g_array_sort(candidates, by_start_then_merit);
    struct candidate *symbols = (struct candidate *)candidates->data;
    return encode(symbols, keep_best(symbols, candidates->len), external_dwarf);
}

struct symbol_table *symbol_table_parse(GBytes *encoded) {
    size_t encoded_size;
    const uint8_t *data = g_bytes_get_data(encoded, &encoded_size);
    struct cursor c = cursor_over(data, encoded_size);
    uint64_t count = cursor_varint(&c), end = 0;
    const size_t least_symbol_size = 4;
    if (encoded_size > UINT32_MAX || count > cursor_left(&c) / least_symbol_size) return NULL;
    g_autofree struct symbol_table *table = g_try_malloc(sizeof *table + count * sizeof(struct symbol));
    if (!table) return NULL;

    for (size_t i = 0; i < count; i++) {
        uint64_t gap = cursor_varint(&c), size = cursor_varint(&c), start;
        if (size > UINT32_MAX || __builtin_add_overflow(end, gap, &start) ||
            __builtin_add_overflow(start, size, &end))
            return NULL;
        table->symbols[i] = (struct symbol){.start = start, .size = (uint32_t)size};
    }
    for (size_t i = 0; i < count; i++) {
        table->symbols[i].name_offset = (uint32_t)(c.at - data);
        cursor_string(&c);
    }
    if (c.failed) return NULL;
    table->encoded = g_bytes_ref(encoded);
    table->count = count;
    table->external_dwarf_offset = (size_t)(c.at - data);
    return g_steal_pointer(&table);
}

void symbol_table_free(struct symbol_table *table) {
    g_bytes_unref(table->encoded);
    g_free(table);
}

GBytes *symbol_table_external_dwarf(const struct symbol_table *table) {
    size_t size = g_bytes_get_size(table->encoded) - table->external_dwarf_offset;
    return g_bytes_new_from_bytes(table->encoded, table->external_dwarf_offset, size);
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address) {
    for (size_t low = 0, high = table->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct symbol *symbol = &table->symbols[middle];
        if (address < symbol->start)
            high = middle;
        else if (address - symbol->start >= symbol->size)
            low = middle + 1;
        else
            return (const char *)g_bytes_get_data(table->encoded, NULL) + symbol->name_offset;
    }
    return NULL;
}
