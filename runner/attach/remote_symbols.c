#include "runner/attach/remote_symbols.h"

#include <elf.h>

#include "common/clock.h"
#include "runner/scan/remote.h"

enum { TABLE_BYTES_MAX = 64 << 20 };

struct remote_symbols {
    uint64_t bias, count, names_size;
    Elf64_Sym *entries;
    char *names;
};

/* It ends in a NUL. */
static void *read_table(uint32_t pid, uint64_t address, uint64_t size) {
    g_autofree void *table = size <= TABLE_BYTES_MAX ? g_malloc0(size + 1) : NULL;
    return table && remote_read(pid, address, table, size) ? g_steal_pointer(&table) : NULL;
}

/* The loader has added the bias to some entries. */
static uint64_t address_of(uint64_t value, uint64_t bias) { return value < bias ? value + bias : value; }

struct remote_symbols *remote_symbols_read(uint32_t pid, uint64_t start) {
    Elf64_Ehdr header;
    if (!remote_read(pid, start, &header, sizeof header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != ARCH_MACHINE)
        return NULL;
    g_autofree Elf64_Phdr *segments =
        read_table(pid, start + header.e_phoff, header.e_phnum * sizeof *segments);
    const Elf64_Phdr *first = NULL, *dynamic = NULL;
    for (size_t i = 0; segments && i < header.e_phnum; i++) {
        if (!first && segments[i].p_type == PT_LOAD) first = &segments[i];
        if (segments[i].p_type == PT_DYNAMIC) dynamic = &segments[i];
    }
    if (!first || !dynamic) return NULL;
    uint64_t bias = start - (first->p_vaddr - first->p_offset), values[DT_NUM] = {0};
    g_autofree Elf64_Dyn *tags = read_table(pid, bias + dynamic->p_vaddr, dynamic->p_memsz);
    for (size_t i = 0; tags && i < dynamic->p_memsz / sizeof *tags && tags[i].d_tag != DT_NULL; i++)
        if ((uint64_t)tags[i].d_tag < DT_NUM) values[tags[i].d_tag] = tags[i].d_un.d_val;

    /* Linkers put the names after the symbols. What else lies between does not pass for a function. */
    uint64_t entries = address_of(values[DT_SYMTAB], bias), names = address_of(values[DT_STRTAB], bias);
    g_autoptr(RemoteSymbols) symbols = g_new(struct remote_symbols, 1);
    *symbols = (struct remote_symbols){bias, (names - entries) / sizeof(Elf64_Sym), values[DT_STRSZ],
                                       read_table(pid, entries, names - entries),
                                       read_table(pid, names, values[DT_STRSZ])};
    return symbols->entries && symbols->names ? g_steal_pointer(&symbols) : NULL;
}

void remote_symbols_free(struct remote_symbols *symbols) {
    g_free(symbols->entries);
    g_free(symbols->names);
    g_free(symbols);
}

uint64_t remote_symbols_find(const struct remote_symbols *symbols, const char *name) {
    for (const Elf64_Sym *entry = symbols->entries; entry < symbols->entries + symbols->count; entry++)
        if (ELF64_ST_TYPE(entry->st_info) == STT_FUNC && entry->st_shndx != SHN_UNDEF &&
            entry->st_name < symbols->names_size && !strcmp(symbols->names + entry->st_name, name))
            return symbols->bias + entry->st_value;
    return 0;
}
