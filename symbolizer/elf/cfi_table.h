/*
 * Call frame information, apart from the file that it came from: an ELF file's sections, or the unwind
 * record of one piece of JIT code. Addresses are those of the source, without a load bias. Thread-safe.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbolizer/elf/cfi_entry.h"

struct cfi_sections {
    uint16_t machine; /* EM_* */
    GBytes *eh_frame; /* each of the three may be NULL */
    uint64_t eh_frame_address;
    GBytes *eh_frame_hdr;
    uint64_t eh_frame_hdr_address;
    GBytes *debug_frame; /* not compressed */
};

struct cfi_table;

/* Takes its own references. Returns NULL when the sections hold nothing usable. */
struct cfi_table *cfi_table_new(const struct cfi_sections *sections);
void cfi_table_free(struct cfi_table *table);

uint16_t cfi_table_machine(const struct cfi_table *table);
/* The entry that covers an address: from `.eh_frame`, else from `.debug_frame`. It points into the table. */
bool cfi_table_find(const struct cfi_table *table, uint64_t address, struct cfi_entry *entry);
