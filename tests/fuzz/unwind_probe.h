/* Takes one step of both unwinders at an address, over a made-up stack. */
#pragma once

#include "symbolizer/unwind/libunwind_step.h"
#include "symbolizer/unwind/rule.h"

static inline bool read_made_up_stack(const void *stack G_GNUC_UNUSED, uint64_t address, uint64_t *word) {
    *word = address + 64;
    return address < 0x20000;
}

static inline void unwind_probe(struct cfi_table *table, uint64_t address) {
    static struct libunwind_stepper *stepper;
    if (!table || unwind_rule_at(table, address).kind == RULE_NONE) return;
    if (!stepper) stepper = libunwind_stepper_new();
    struct registers registers = {
        .slot = {[REGISTER_FP] = 0x10100, [REGISTER_SP] = 0x10000, [REGISTER_PC] = address + 1}};
    libunwind_step(stepper, &(struct libunwind_frame){.table = table, .read = read_made_up_stack},
                   &registers);
}
