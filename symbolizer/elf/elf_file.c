#include "symbolizer/elf/elf_file.h"

static void *read_table(const struct source *source, uint64_t offset, uint64_t count, size_t entry_size) {
    if (count > SOURCE_READ_MAX / entry_size) return NULL;
    GBytes *bytes = source_read_bytes(source, offset, count * entry_size);
    size_t size;
    return bytes ? g_bytes_unref_to_data(bytes, &size) : NULL;
}

static void read_sections(struct elf_file *file, const Elf64_Ehdr *header) {
    if (!header->e_shoff || header->e_shentsize != sizeof(Elf64_Shdr)) return;
    /* Numbers that do not fit in the file header stand in the first section's. */
    Elf64_Shdr first = {0};
    source_read(file->source, header->e_shoff, sizeof first, &first);
    uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    uint32_t names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;

    file->sections = read_table(file->source, header->e_shoff, count, sizeof(Elf64_Shdr));
    file->cut_short = !file->sections;
    if (file->cut_short) return;
    file->section_count = count;
    if (names < count) file->section_names = elf_file_read(file, &file->sections[names]);
}

static bool read_identity(const struct source *source, struct module_identity *out) {
    if (!source->bytes) return module_identity_read(source->fd, out);
    return module_identity_of_image(g_bytes_get_data(source->bytes, NULL), source->size, out);
}

struct elf_file *elf_file_parse(struct source *source) {
    g_autoptr(ElfFile) file = g_new0(struct elf_file, 1);
    file->source = source_ref(source);
    Elf64_Ehdr header;
    if (!source_read(source, 0, sizeof header, &header) || !read_identity(source, &file->identity) ||
        header.e_ident[EI_DATA] != ELFDATA2LSB)
        return NULL;
    file->machine = header.e_machine;
    /* Files from -gsplit-dwarf and from dwz have no segments. */
    if (header.e_phnum) {
        if (header.e_phentsize != sizeof(Elf64_Phdr)) return NULL;
        file->segments = read_table(source, header.e_phoff, header.e_phnum, sizeof(Elf64_Phdr));
        if (!file->segments) return NULL;
    }
    file->segment_count = header.e_phnum;
    read_sections(file, &header);
    return g_steal_pointer(&file);
}

struct elf_file *elf_file_open(const char *path) {
    g_autoptr(Source) source = source_open(path);
    return source ? elf_file_parse(source) : NULL;
}

void elf_file_free(struct elf_file *file) {
    source_unref(file->source);
    g_free(file->segments);
    g_free(file->sections);
    g_bytes_unref(file->section_names);
    g_free(file);
}

static bool has_bytes(const struct elf_file *file, const Elf64_Shdr *section) {
    return section->sh_type != SHT_NOBITS && section->sh_size &&
           source_holds(file->source, section->sh_offset, section->sh_size);
}

const Elf64_Shdr *elf_file_section(const struct elf_file *file, const char *name) {
    for (size_t i = 0; i < file->section_count; i++) {
        const Elf64_Shdr *section = &file->sections[i];
        if (has_bytes(file, section) &&
            !g_strcmp0(elf_string_at(file->section_names, section->sh_name), name))
            return section;
    }
    return NULL;
}

const Elf64_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type) {
    for (size_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_type == type && has_bytes(file, &file->sections[i]))
            return &file->sections[i];
    return NULL;
}

GBytes *elf_file_read(const struct elf_file *file, const Elf64_Shdr *section) {
    if (!section || !has_bytes(file, section)) return NULL;
    return source_read_bytes(file->source, section->sh_offset, section->sh_size);
}

const char *elf_string_at(GBytes *table, uint64_t offset) {
    size_t size = 0;
    const char *strings = table ? g_bytes_get_data(table, &size) : NULL;
    return offset < size && !strings[size - 1] ? strings + offset : NULL;
}
