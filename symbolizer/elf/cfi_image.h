/*
 * One entry, written out again as a whole `.eh_frame` with absolute addresses. libdw and libunwind only ever
 * see such an image. So both read `.debug_frame` and JIT code like anything else, no section is copied, no
 * state is shared between threads, and instructions are checked before either library runs them.
 */
#pragma once

#include <glib.h>

#include "symbolizer/elf/cfi_entry.h"

enum {
    CFI_MAX_INSTRUCTION_BYTES = 1 << 20,
    CFI_MAX_REGISTER = 255,
    CFI_MAX_REMEMBERED_STATES = 64, /* at one time */
};

/*
 * Appends the image, for the entry's code placed at `start`. Returns false if the instructions are malformed,
 * exceed the limits, or use what compilers do not emit: DW_CFA_set_loc, and branches or division in
 * expressions.
 */
bool cfi_image_append(GByteArray *image, const struct cfi_entry *entry, uint64_t start, uint32_t *fde_offset);
