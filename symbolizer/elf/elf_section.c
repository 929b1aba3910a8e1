#include "symbolizer/elf/elf_section.h"

enum { SECTION_COMPRESSION_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which glibc has from 2.37 */

static bool take_header(struct part *part, size_t size, void *out) {
    if (part->encoded_size < size || !source_read(part->source, part->offset, size, out)) return false;
    part->offset += size;
    part->encoded_size -= size;
    return true;
}

static bool take_standard_header(struct part *part) {
    Elf64_Chdr header;
    if (!take_header(part, sizeof header, &header)) return false;
    part->encoding = header.ch_type == ELFCOMPRESS_ZLIB ? ENCODING_ZLIB : ENCODING_ZSTD;
    part->size = header.ch_size;
    return header.ch_type == ELFCOMPRESS_ZLIB || header.ch_type == SECTION_COMPRESSION_ZSTD;
}

static bool take_gnu_header(struct part *part) {
    char magic[4];
    uint64_t size;
    if (!take_header(part, sizeof magic, magic) || !take_header(part, sizeof size, &size)) return false;
    part->encoding = ENCODING_ZLIB;
    part->size = GUINT64_FROM_BE(size);
    return !memcmp(magic, "ZLIB", sizeof magic);
}

struct part elf_section_part(const struct elf_file *file, const char *name) {
    const Elf64_Shdr *standard = elf_file_section(file, name);
    g_autofree char *gnu_name = g_strconcat(".z", name + 1, NULL);
    const Elf64_Shdr *section = standard ? standard : elf_file_section(file, gnu_name);
    if (!section) return (struct part){0};
    struct part part = {.source = file->source,
                        .offset = section->sh_offset,
                        .encoded_size = section->sh_size,
                        .size = section->sh_size,
                        .address = section->sh_addr};
    bool readable = standard ? !(section->sh_flags & SHF_COMPRESSED) || take_standard_header(&part)
                             : take_gnu_header(&part);
    return readable ? part : (struct part){0};
}

GBytes *elf_section_load(const struct elf_file *file, const char *name) {
    struct part part = elf_section_part(file, name);
    return part_load(&part);
}

bool elf_has_dwarf(const struct elf_file *file) {
    return file && elf_section_part(file, ".debug_info").source;
}
