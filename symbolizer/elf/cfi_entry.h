/*
 * The call frame information of one function: an FDE together with its CIE, free of the encodings in which
 * `.eh_frame` and `.debug_frame` differ. An entry points into its section.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/cursor.h"

struct cfi_section {
    const uint8_t *data;
    size_t size;
    uint64_t address;
    bool is_eh_frame;
};

struct cfi_entry {
    uint64_t start, size;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    bool signal_frame;
    struct cursor initial_instructions, instructions;
};

/*
 * Returns whether a readable FDE is at `offset`. Either way, `next` becomes the offset of the record that
 * follows, or the section's size if there is none.
 */
bool cfi_entry_read(const struct cfi_section *section, uint64_t offset, uint64_t *next,
                    struct cfi_entry *entry);
