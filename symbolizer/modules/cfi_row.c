#include "symbolizer/modules/cfi_row.h"

#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>

#include "symbolizer/modules/cfi_image.h"

enum { SECTION_NAMES = 1, SECTION_EH_FRAME, SECTION_COUNT };

/* libdw takes CFI only from an ELF file. This is the least that it accepts; `.eh_frame` follows. */
struct wrapper {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTION_COUNT];
    char names[16];
};

static void write_wrapper(GByteArray *file, uint16_t machine) {
    struct wrapper wrapper = {.names = "\0.eh_frame"};
    wrapper.header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct wrapper, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = SECTION_NAMES,
    };
    wrapper.sections[SECTION_NAMES] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB,
        .sh_offset = offsetof(struct wrapper, names),
        .sh_size = sizeof wrapper.names,
    };
    wrapper.sections[SECTION_EH_FRAME] = (Elf64_Shdr){
        .sh_name = 1,
        .sh_type = SHT_PROGBITS,
        .sh_offset = sizeof wrapper,
        .sh_size = file->len - sizeof wrapper,
    };
    memcpy(file->data, &wrapper, sizeof wrapper);
}

static void start_libelf(void) { elf_version(EV_CURRENT); }

void cfi_row_init(struct cfi_row *row, const struct cfi_table *table, uint64_t address) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);

    *row = (struct cfi_row){0};
    struct cfi_entry entry;
    if (!cfi_table_find(table, address, &entry)) return;

    uint32_t fde_offset;
    row->file = g_byte_array_set_size(g_byte_array_new(), sizeof(struct wrapper));
    if (!cfi_image_append(row->file, &entry, entry.start, &fde_offset)) return;
    write_wrapper(row->file, cfi_table_machine(table));

    row->elf = elf_memory((char *)row->file->data, row->file->len);
    row->cfi = row->elf ? dwarf_getcfi_elf(row->elf) : NULL;
    Dwarf_Frame *frame;
    if (row->cfi && dwarf_cfi_addrframe(row->cfi, address, &frame) == 0) row->frame = frame;
}

void cfi_row_deinit(struct cfi_row *row) {
    free(row->frame);
    if (row->cfi) dwarf_cfi_end(row->cfi);
    if (row->elf) elf_end(row->elf);
    if (row->file) g_byte_array_unref(row->file);
}
