/* libdw's reading of a table at one address. A row has libdw handles of its own, so threads need no lock. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolizer/elf/cfi_table.h"
#include "symbolizer/elf/elf_wrapper.h"

struct cfi_row {
    Dwarf_Frame *frame; /* NULL if no usable CFI covers the address */
    /* What `frame` points into. */
    Dwarf_CFI *cfi;
    struct elf_wrapper *file;
};

void cfi_row_init(struct cfi_row *row, const struct cfi_table *table, uint64_t address);
void cfi_row_deinit(struct cfi_row *row);

typedef struct cfi_row CfiRow;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CfiRow, cfi_row_deinit)
