#include "preload/process/rebind.h"

#include <sys/auxv.h>

#include "preload/process/libc.h"

static bool write_word(const struct link_map *object, uint64_t address, uint64_t value) {
    uint64_t page_size = getauxval(AT_PAGESZ), page = address & -page_size;
    int protection = object_protection(object, address);
    bool is_protected = !(protection & PROT_WRITE);
    if (is_protected && SYS_CALL(SYS_mprotect, page, page_size, protection | PROT_WRITE)) return false;
    *(uint64_t *)address = value;
    if (is_protected) SYS_CALL(SYS_mprotect, page, page_size, protection);
    return true;
}

bool rebind_export(struct symbol symbol, const void *function) {
    return write_word(symbol.object, (uint64_t)&symbol.entry->st_value,
                      (uint64_t)function - symbol.object->l_addr);
}

bool rebind_ends(const struct link_map *object, struct object_ends ends, struct object_ends *own) {
    Elf64_Dyn *start = NULL, *stop = NULL;
    for (Elf64_Dyn *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_INIT) start = entry;
        if (entry->d_tag == DT_FINI) stop = entry;
    }
    /* The loader adds the base to this entry only where it can write to the section. */
    bool is_writable = dynamic_value(object, DT_SYMTAB) >= object->l_addr;
    if (!start || !stop || !is_writable || object->l_addr + start->d_un.d_ptr == (uint64_t)ends.start)
        return false;
    *own = (struct object_ends){(void *)(object->l_addr + start->d_un.d_ptr),
                                (void *)(object->l_addr + stop->d_un.d_ptr)};
    start->d_un.d_ptr = (uint64_t)ends.start - object->l_addr;
    stop->d_un.d_ptr = (uint64_t)ends.stop - object->l_addr;
    return true;
}

bool rebind_imports_within(const struct link_map *object, struct range targets,
                           struct rebinding (*choose)(const char *name)) {
    static const struct {
        int64_t tag, size_tag;
    } tables[] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    const Elf64_Sym *symbols = dynamic_pointer(object, DT_SYMTAB);
    const char *names = dynamic_pointer(object, DT_STRTAB);
    bool complete = true;
    for (size_t table = 0; symbols && names && table < sizeof tables / sizeof *tables; table++) {
        const Elf64_Rela *relocations = dynamic_pointer(object, tables[table].tag);
        size_t count = relocations ? dynamic_value(object, tables[table].size_tag) / sizeof *relocations : 0;
        /* Those that need no symbol come first, and are most. */
        for (size_t i = table ? 0 : dynamic_value(object, DT_RELACOUNT); i < count; i++) {
            size_t index = ELF64_R_SYM(relocations[i].r_info);
            uint64_t slot = object->l_addr + relocations[i].r_offset;
            if (!index || slot % sizeof slot ||
                (targets.size && !range_holds(&targets, *(const uint64_t *)slot)))
                continue;
            struct rebinding change = choose(names + symbols[index].st_name);
            /* A call's slot leads into the loader until its first use. */
            bool may_be_unbound = tables[table].tag == DT_JMPREL && !change.spares_unbound;
            if (change.to && (may_be_unbound || *(const void **)slot == change.from))
                complete &= write_word(object, slot, (uint64_t)change.to);
        }
    }
    return complete;
}

bool rebind_imports(const struct link_map *object, struct rebinding (*choose)(const char *name)) {
    return rebind_imports_within(object, (struct range){0}, choose);
}

bool rebind_pointers(const struct link_map *object, struct rebinding change) {
    struct segments segments = object_segments(object);
    bool complete = true;
    for (const Elf64_Phdr *segment = segments.headers; segment < segments.headers + segments.count;
         segment++) {
        if (!change.to || segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
        uint64_t start = object->l_addr + segment->p_vaddr, end = start + segment->p_memsz;
        for (uint64_t slot = start & -sizeof slot; slot + sizeof slot <= end; slot += sizeof slot)
            if (*(const void **)slot == change.from)
                complete &= write_word(object, slot, (uint64_t)change.to);
    }
    return complete;
}

static struct rebinding choose_libcs(const char *name) {
    struct symbol libcs = symbol_in(libc_object(), name), first = symbol_from(loaded_objects(), name);
    if (!libcs.object || first.object == libcs.object || ELF64_ST_TYPE(libcs.entry->st_info) == STT_OBJECT)
        return (struct rebinding){0};
    return (struct rebinding){.from = symbol_address(first), .to = symbol_address(libcs)};
}

void rebind_own_calls_to_libc(void) {
    static bool done;
    if (done) return;
    done = true;
    libc_find();
    rebind_imports(own_object(), choose_libcs);
}
