#include "preload/process/symbols.h"

#include <string.h>
#include <sys/auxv.h>

#include "preload/arch/arch.h"

enum { VERSION_HIDDEN = 0x8000 };

struct tables {
    const Elf64_Sym *symbols;
    const char *names;
    const uint16_t *versions;
    const uint32_t *gnu_hash, *hash;
};

const struct link_map *loaded_objects(void) { return _r_debug.r_map; }

const struct link_map *own_object(void) {
    const struct link_map *object = loaded_objects();
    while (object && object->l_ld != _DYNAMIC) object = object->l_next;
    return object;
}

uint64_t dynamic_value(const struct link_map *object, int64_t tag) {
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these entries, except in a read-only dynamic section. */
const void *dynamic_pointer(const struct link_map *object, int64_t tag) {
    uint64_t pointer = dynamic_value(object, tag);
    return (const void *)(pointer && pointer < object->l_addr ? pointer + object->l_addr : pointer);
}

const char *object_file_name(const struct link_map *object) {
    const char *path = object == loaded_objects() ? (const char *)getauxval(AT_EXECFN) : object->l_name;
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path ? path : "";
}

static bool defines(const struct tables *tables, uint32_t index, const char *name) {
    const Elf64_Sym *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && !(tables->versions && tables->versions[index] & VERSION_HIDDEN) &&
           !strcmp(tables->names + symbol->st_name, name);
}

static uint32_t search_gnu_hash(const struct tables *tables, const char *name) {
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++) hash = hash * 33 + (uint8_t)*c;
    uint32_t bucket_count = tables->gnu_hash[0], first_symbol = tables->gnu_hash[1];
    const uint32_t *buckets = tables->gnu_hash + 4 + 2 * (size_t)tables->gnu_hash[2];
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = buckets[bucket_count + index - first_symbol];
        if ((link | 1) == (hash | 1) && defines(tables, index, name)) return index;
        if (link & 1) break;
    }
    return 0;
}

static uint32_t search_all(const struct tables *tables, const char *name) {
    for (uint32_t index = 1; tables->hash && index < tables->hash[1]; index++)
        if (defines(tables, index, name)) return index;
    return 0;
}

struct symbol symbol_in(const struct link_map *object, const char *name) {
    struct tables tables = {
        .symbols = dynamic_pointer(object, DT_SYMTAB),
        .names = dynamic_pointer(object, DT_STRTAB),
        .versions = dynamic_pointer(object, DT_VERSYM),
        .gnu_hash = dynamic_pointer(object, DT_GNU_HASH),
    };
    if (!tables.symbols || !tables.names) return (struct symbol){0};
    if (!tables.gnu_hash) tables.hash = dynamic_pointer(object, DT_HASH);
    uint32_t index = tables.gnu_hash ? search_gnu_hash(&tables, name) : search_all(&tables, name);
    return index ? (struct symbol){object, &tables.symbols[index]} : (struct symbol){0};
}

struct symbol symbol_from(const struct link_map *first, const char *name) {
    struct symbol symbol = {0};
    for (const struct link_map *object = first; object && !symbol.object; object = object->l_next)
        if (object->l_ld != _DYNAMIC) symbol = symbol_in(object, name);
    return symbol;
}

void *symbol_address(struct symbol symbol) {
    if (!symbol.object) return NULL;
    void *address = (void *)(symbol.object->l_addr + symbol.entry->st_value);
    return ELF64_ST_TYPE(symbol.entry->st_info) == STT_GNU_IFUNC ? arch_resolve_indirect(address) : address;
}

uint64_t loaded_objects_hash(void) {
    /* From version 2 on, each namespace's record is followed by a pointer to the next. */
    struct namespace_record {
        struct r_debug debug;
        const struct namespace_record *next;
    };
    const struct namespace_record *record = (const void *)dynamic_value(loaded_objects(), DT_DEBUG);
    const struct r_debug *debug = record ? &record->debug : &_r_debug;
    uint64_t hash = 0;
    while (debug) {
        for (const struct link_map *object = debug->r_map; object; object = object->l_next)
            hash = (hash + (uint64_t)object->l_ld) * 0x9e3779b97f4a7c15 + (uint64_t)object;
        record = record && debug->r_version >= 2 ? record->next : NULL;
        debug = record ? &record->debug : NULL;
    }
    return hash;
}

static const Elf64_Phdr *object_segments(const struct link_map *object, size_t *count) {
    if (object == loaded_objects()) {
        *count = getauxval(AT_PHNUM);
        return (const Elf64_Phdr *)getauxval(AT_PHDR);
    }
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object->l_addr;
    *count = header ? header->e_phnum : 0;
    return header ? (const Elf64_Phdr *)(object->l_addr + header->e_phoff) : NULL;
}

struct range object_range(const struct link_map *object) {
    size_t count;
    const Elf64_Phdr *segments = object_segments(object, &count);
    struct range range = {object->l_addr, 0};
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD) range.size = segments[i].p_vaddr + segments[i].p_memsz;
    return range;
}

int object_protection(const struct link_map *object, uint64_t address) {
    size_t count;
    const Elf64_Phdr *segments = object_segments(object, &count);
    uint64_t page_mask = -getauxval(AT_PAGESZ);
    int protection = PROT_READ;
    for (size_t i = 0; i < count; i++) {
        uint64_t start = object->l_addr + segments[i].p_vaddr, end = start + segments[i].p_memsz;
        /* The loader rounds both ends of this one down. */
        if (segments[i].p_type == PT_GNU_RELRO && address >= (start & page_mask) &&
            address < (end & page_mask))
            return PROT_READ;
        if (segments[i].p_type == PT_LOAD && address >= start && address < end)
            protection |=
                (segments[i].p_flags & PF_W ? PROT_WRITE : 0) | (segments[i].p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}
