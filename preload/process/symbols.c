#include "preload/process/symbols.h"

#include <string.h>
#include <sys/auxv.h>

#include "preload/arch/arch.h"

enum { VERSION_HIDDEN = 0x8000, OBJECTS_MAX = 1 << 16 };

struct tables {
    const Elf64_Sym *symbols;
    const char *names;
    const uint16_t *versions;
    const uint32_t *gnu_hash, *hash;
};

#if ON_MUSL
extern struct r_debug *_dl_debug_addr;
extern Elf64_Dyn _DYNAMIC[];
#define LOADER_RECORD (*_dl_debug_addr)
#else
#define LOADER_RECORD _r_debug
#endif

const struct link_map *loaded_objects(void) { return LOADER_RECORD.r_map; }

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

/* glibc's loader relocates these entries, except in a read-only dynamic section. */
const void *dynamic_pointer(const struct link_map *object, int64_t tag) {
    uint64_t pointer = dynamic_value(object, tag);
    return (const void *)(pointer && pointer < object->l_addr ? pointer + object->l_addr : pointer);
}

const char *object_file_name(const struct link_map *object) {
    const char *path = object == loaded_objects() ? (const char *)getauxval(AT_EXECFN) : object->l_name;
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path ? path : "";
}

/* Not strcmp, which can be a sanitizer's that is still starting. */
static bool same_name(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

/*
 * Returns whether the search is over. A hidden version is kept in case there is no default one: programs do
 * bind to those of libc_malloc_debug.so.
 */
static bool consider(const struct tables *tables, uint32_t index, const char *name, uint32_t *found) {
    const Elf64_Sym *symbol = &tables->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || !same_name(tables->names + symbol->st_name, name)) return false;
    *found = index;
    return !tables->versions || !(tables->versions[index] & VERSION_HIDDEN);
}

static uint32_t search_gnu_hash(const struct tables *tables, const char *name) {
    uint32_t hash = 5381, found = 0;
    for (const char *c = name; *c; c++) hash = hash * 33 + (uint8_t)*c;
    uint32_t bucket_count = tables->gnu_hash[0], first_symbol = tables->gnu_hash[1];
    const uint32_t *buckets = tables->gnu_hash + 4 + 2 * (size_t)tables->gnu_hash[2];
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = buckets[bucket_count + index - first_symbol];
        if (((link | 1) == (hash | 1) && consider(tables, index, name, &found)) || (link & 1)) break;
    }
    return found;
}

static uint32_t search_all(const struct tables *tables, const char *name) {
    uint32_t found = 0;
    for (uint32_t index = 1; tables->hash && index < tables->hash[1]; index++)
        if (consider(tables, index, name, &found)) break;
    return found;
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

static bool relocates_against(const struct link_map *object, int64_t tag, size_t first, size_t bytes,
                              const char *name) {
    const Elf64_Sym *symbols = dynamic_pointer(object, DT_SYMTAB);
    const char *names = dynamic_pointer(object, DT_STRTAB);
    const Elf64_Rela *relocations = dynamic_pointer(object, tag);
    for (size_t i = first; symbols && names && relocations && i < bytes / sizeof *relocations; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (symbol != symbols && symbol->st_shndx == SHN_UNDEF && same_name(names + symbol->st_name, name))
            return true;
    }
    return false;
}

bool object_imports(const struct link_map *object, const char *name) {
    return relocates_against(object, DT_JMPREL, 0, dynamic_value(object, DT_PLTRELSZ), name) ||
           relocates_against(object, DT_RELA, dynamic_value(object, DT_RELACOUNT),
                             dynamic_value(object, DT_RELASZ), name);
}

struct symbol symbol_from(const struct link_map *first, const char *name) {
    struct symbol symbol = {0};
    for (const struct link_map *object = first; object && !symbol.object; object = object->l_next)
        if (object->l_ld != _DYNAMIC) symbol = symbol_in(object, name);
    return symbol;
}

const struct link_map *libc_object(void) {
    static const struct link_map *libc; /* found at start-up, before there are threads */
    if (!libc)
        libc = ON_MUSL ? loader_object() : symbol_from(loaded_objects(), "gnu_get_libc_version").object;
    return libc;
}

const struct link_map *loader_object(void) {
    const struct link_map *object = loaded_objects();
    while (object->l_next && object->l_addr != LOADER_RECORD.r_ldbase) object = object->l_next;
    return object;
}

void *symbol_address(struct symbol symbol) {
    if (!symbol.object) return NULL;
    void *address = (void *)(symbol.object->l_addr + symbol.entry->st_value);
    return ELF64_ST_TYPE(symbol.entry->st_info) == STT_GNU_IFUNC ? arch_resolve_indirect(address) : address;
}

/* From version 2 on, each namespace's record is followed by a pointer to the next. */
struct namespace_record {
    struct r_debug debug;
    const struct namespace_record *next;
};

/* `_r_debug` is a stale copy if the program refers to it too. */
static const struct r_debug *first_namespace(void) {
    const struct r_debug *debug = (const void *)dynamic_value(loaded_objects(), DT_DEBUG);
    return debug ? debug : &LOADER_RECORD;
}

static const struct r_debug *next_namespace(const struct r_debug *debug) {
    return debug->r_version >= 2 ? (const void *)((const struct namespace_record *)debug)->next : NULL;
}

/* Returns whether `visit` has stopped the walk. */
static bool each_object(bool (*visit)(const struct link_map *object, uint64_t *value), uint64_t *value,
                        address_test *is_readable) {
    size_t count = 0;
    for (const struct r_debug *debug = first_namespace(); debug; debug = next_namespace(debug)) {
        for (const struct link_map *object = debug->r_map; object; object = object->l_next) {
            if (is_readable && (++count > OBJECTS_MAX || !is_readable((uint64_t)&object->l_next))) break;
            if (visit(object, value)) return true;
        }
    }
    return false;
}

static bool add_to_hash(const struct link_map *object, uint64_t *hash) {
    *hash = (*hash + (uint64_t)object->l_ld) * 0x9e3779b97f4a7c15 + (uint64_t)object;
    return false;
}

uint64_t loaded_objects_hash(address_test *is_readable) {
    uint64_t hash = 0;
    each_object(add_to_hash, &hash, is_readable);
    return hash;
}

static bool covers(const struct link_map *object, uint64_t *address) {
    return *address >= object->l_addr && *address < (uint64_t)object->l_ld;
}

bool loaded_object_covers(uint64_t address, address_test *is_readable) {
    return each_object(covers, &address, is_readable);
}

bool loader_is_busy(void) {
    for (const struct r_debug *debug = first_namespace(); debug; debug = next_namespace(debug))
        if (debug->r_state != RT_CONSISTENT) return true;
    return false;
}

const struct link_map *object_being_added(void) {
    const struct link_map *object = first_namespace()->r_state == RT_ADD ? loaded_objects() : NULL;
    while (object && object->l_next) object = object->l_next;
    return object;
}

static int take_count(struct dl_phdr_info *info, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

uint64_t loader_additions(void) {
    uint64_t count = 0;
    dl_iterate_phdr(take_count, &count);
    return count;
}

static int take_segments(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    struct segments *segments = data;
    if (info->dlpi_addr != segments->object->l_addr || info->dlpi_name != segments->object->l_name) return 0;
    *segments = (struct segments){segments->object, info->dlpi_phdr, info->dlpi_phnum};
    return 1;
}

/* Only the loader knows where they are, since a library need not be linked at address 0. */
struct segments object_segments(const struct link_map *object) {
    struct segments segments = {.object = object};
    __typeof__(&dl_iterate_phdr) iterate = symbol_address(symbol_in(libc_object(), "dl_iterate_phdr"));
    if (iterate) iterate(take_segments, &segments);
    return segments;
}

struct range object_range(const struct link_map *object) {
    struct segments segments = object_segments(object);
    struct range range = {0};
    for (size_t i = 0; i < segments.count; i++) {
        const Elf64_Phdr *segment = &segments.headers[i];
        if (segment->p_type != PT_LOAD) continue;
        if (!range.size) range.start = object->l_addr + segment->p_vaddr;
        range.size = object->l_addr + segment->p_vaddr + segment->p_memsz - range.start;
    }
    return range;
}

int object_protection(const struct link_map *object, uint64_t address) {
    struct segments segments = object_segments(object);
    uint64_t page_mask = -getauxval(AT_PAGESZ);
    int protection = PROT_READ;
    for (size_t i = 0; i < segments.count; i++) {
        const Elf64_Phdr *segment = &segments.headers[i];
        uint64_t start = object->l_addr + segment->p_vaddr, end = start + segment->p_memsz;
        /* The loader rounds both ends of this one down. */
        if (segment->p_type == PT_GNU_RELRO && address >= (start & page_mask) && address < (end & page_mask))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection |=
                (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

const struct link_map *loaded_object_at(uint64_t address) {
    const struct link_map *best = NULL;
    for (const struct link_map *object = loaded_objects(); object; object = object->l_next)
        if (object->l_addr <= address && (!best || object->l_addr > best->l_addr)) best = object;
    return best;
}

bool own_object_came_late(void) {
    /* musl lets no library come late whose thread-local variables are like this one's. */
    if (ON_MUSL) return false;
    for (const struct link_map *object = own_object(), *loader = loader_object(); object;
         object = object->l_prev)
        if (object == loader) return true;
    return false;
}

const struct link_map *objects_behind_own(void) {
    return (own_object_came_late() ? loaded_objects() : own_object())->l_next;
}
