/*
 * How to step from a frame to its caller, reduced from CFI to a few offsets, so that it can be cached for
 * each code address.
 *
 * Registers are known by their slot in a record (`common/registers.h`), not by name: the stack pointer, the
 * frame pointer, and the other callee-saved registers that can hold a frame's base. `arch/` maps the slots
 * to DWARF numbers.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/registers.h"
#include "symbolizer/elf/cfi_table.h"

enum rule_kind {
    RULE_NONE,       /* no CFI covers the address */
    RULE_OFFSETS,    /* the fields below describe the step */
    RULE_LEAF,       /* likewise, but the return address is in the link register, and the base is the sp */
    RULE_ROOT,       /* the return address is undefined: the stack ends here */
    RULE_EXPRESSION, /* anything that offsets cannot say */
};

struct unwind_rule {
    uint8_t kind;          /* enum rule_kind */
    uint8_t cfa_base;      /* enum register_slot */
    bool signal_frame;     /* the caller's address is exact, not a return address */
    bool has_frame_record; /* the frame pointer leads to the caller's, and to the return address */
    int32_t cfa_offset;
    int32_t return_offset;               /* from the CFA */
    int32_t saved[REGISTER_SAVED_COUNT]; /* for REGISTER_FP and up, from the CFA; 0 if unchanged */
};

/* For a return address, pass it less one. Thread-safe. */
struct unwind_rule unwind_rule_at(struct cfi_table *table, uint64_t address);
