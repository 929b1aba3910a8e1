#include "symbolizer/store/harvest.h"

#include <dwarf.h>

#include "symbolizer/debug_files/debug_file.h"
#include "symbolizer/elf/elf_section.h"
#include "symbolizer/elf/symbol_table.h"
#include "symbolizer/store/external_dwarf.h"

static void set_part(struct part *out, struct part part, const char *origin) {
    if (!part_is_plausible(&part)) return;
    *out = part;
    out->source = source_ref(part.source);
    out->origin = g_strdup(origin ? origin : "");
}

static struct part plain_part(struct source *source, uint64_t offset, uint64_t size, uint64_t address) {
    return (struct part){
        .source = source, .offset = offset, .encoded_size = size, .size = size, .address = address};
}

static void add_section(struct contents *contents, enum part_kind kind, const struct elf_file *file,
                        const char *origin) {
    if (!contents->parts[kind].source)
        set_part(&contents->parts[kind], elf_section_part(file, part_name(kind)), origin);
}

/* Without section headers only the start of .eh_frame is known, so the rest of its segment is taken. */
static void add_unwind_segment(struct contents *contents, const struct elf_file *file,
                               const Elf64_Phdr *index, const char *origin) {
    struct {
        uint8_t version, pointer_encoding, count_encoding, table_encoding;
        int32_t pointer;
    } header;
    if (!source_read(file->source, index->p_offset, sizeof header, &header) ||
        header.pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return;
    uint64_t address = index->p_vaddr + offsetof(typeof(header), pointer) + (uint64_t)header.pointer;
    for (size_t i = 0; i < contents->segments->len; i++) {
        const struct load_segment *load = &g_array_index(contents->segments, struct load_segment, i);
        uint64_t skip = address - load->address;
        if (skip >= load->file_size) continue;
        set_part(&contents->parts[PART_EH_FRAME],
                 plain_part(file->source, load->offset + skip, load->file_size - skip, address), origin);
        set_part(&contents->parts[PART_EH_FRAME_HDR],
                 plain_part(file->source, index->p_offset, index->p_filesz, index->p_vaddr), origin);
        return;
    }
}

static void add_symbols(struct contents *contents, const struct elf_file *file, const struct elf_file *debug,
                        const struct external_dwarf_places *places) {
    const char *origin = places->dwarf_path;
    const struct elf_file *dwarf = debug ? debug : file;
    g_autoptr(GByteArray) external_dwarf = g_byte_array_new();
    if (origin && elf_has_dwarf(dwarf)) external_dwarf_encode(dwarf, places, external_dwarf);
    g_autoptr(GBytes) symbols = symbol_table_encode(file, debug, SYMBOLS_OF_CODE, external_dwarf);
    if (!symbols) return;
    g_autoptr(Source) source = source_of_bytes(symbols);
    set_part(&contents->parts[PART_SYMBOLS], plain_part(source, 0, source->size, 0), origin);
}

struct contents *harvest_contents(const struct elf_file *file, const char *path, struct debug_search *places,
                                  unsigned wanted) {
    struct contents *contents = contents_new();
    contents->identity = file->identity;
    contents->machine = file->machine;
    const Elf64_Phdr *unwind_index = NULL;
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *header = &file->segments[i];
        struct load_segment segment = {header->p_offset, header->p_filesz, header->p_vaddr, header->p_memsz,
                                       header->p_flags};
        if (header->p_type == PT_LOAD) g_array_append_val(contents->segments, segment);
        if (header->p_type == PT_GNU_EH_FRAME) unwind_index = header;
    }

    g_autofree char *debug_path = NULL;
    bool search = wanted && path && !elf_has_dwarf(file);
    g_autoptr(ElfFile) debug = search ? debug_file_find(places, file, path, &debug_path) : NULL;
    contents->has_all_symbols = debug_file_has_symbols(file) || (debug && debug_file_has_symbols(debug));
    if (wanted & PARTS_SYMBOLS)
        add_symbols(contents, file, debug,
                    &(struct external_dwarf_places){path, debug ? debug_path : path, places});

    /* The DWARF sections refer to each other, so they all come from one file. */
    const struct elf_file *dwarf = debug ? debug : file;
    if (!elf_has_dwarf(dwarf)) wanted &= ~(unsigned)PARTS_DWARF;
    for (enum part_kind kind = 0; kind < PART_COUNT; kind++) {
        unsigned bit = wanted & 1u << kind;
        if (bit & PARTS_UNWIND) add_section(contents, kind, file, path);
        if (bit & (PARTS_UNWIND | PARTS_DWARF)) add_section(contents, kind, dwarf, debug ? debug_path : path);
    }
    if (wanted & PARTS_UNWIND && unwind_index && !file->section_count)
        add_unwind_segment(contents, file, unwind_index, path);
    return contents;
}
