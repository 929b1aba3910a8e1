#include "symbolizer/elf/cfi_row.h"

#include <stdlib.h>

#include "symbolizer/elf/cfi_image.h"

void cfi_row_init(struct cfi_row *row, const struct cfi_table *table, uint64_t address) {
    *row = (struct cfi_row){0};
    struct cfi_entry entry;
    uint32_t fde_offset;
    g_autoptr(GByteArray) image = g_byte_array_new();
    if (!cfi_table_find(table, address, &entry) || !cfi_image_append(image, &entry, entry.start, &fde_offset))
        return;

    /* libdw takes the registers' initial rules from the file's machine. */
    struct loose_section section = {".eh_frame", g_byte_array_free_to_bytes(g_steal_pointer(&image)), 0};
    row->file = elf_wrapper_new(cfi_table_machine(table), &section, 1);
    row->cfi = row->file ? dwarf_getcfi_elf(row->file->elf) : NULL;
    Dwarf_Frame *frame;
    if (row->cfi && dwarf_cfi_addrframe(row->cfi, address, &frame) == 0) row->frame = frame;
}

void cfi_row_deinit(struct cfi_row *row) {
    free(row->frame);
    if (row->cfi) dwarf_cfi_end(row->cfi);
    if (row->file) elf_wrapper_free(row->file);
}
