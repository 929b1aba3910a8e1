#include "symbolizer/unwind/rule.h"

#include <dwarf.h>

#include "symbolizer/modules/cfi_row.h"
#include "symbolizer/unwind/arch/dwarf_registers.h"

/* Where the caller's value of a register is. */
struct location {
    enum { UNDEFINED, UNCHANGED, SAVED_AT_OFFSET, EQUALS_CFA, ELSEWHERE } kind;
    int32_t offset; /* from the CFA */
};

static bool fits_offset(Dwarf_Word value) { return (int64_t)value == (int32_t)value; }

static struct location locate(Dwarf_Frame *frame, int number) {
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0)
        return (struct location){ELSEWHERE, 0};
    if (count == 0) return (struct location){ops ? UNDEFINED : UNCHANGED, 0};
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa) {
        if (ops[1].atom == DW_OP_stack_value) return (struct location){EQUALS_CFA, 0};
        if (ops[1].atom == DW_OP_plus_uconst && ops[1].number != 0 && fits_offset(ops[1].number))
            return (struct location){SAVED_AT_OFFSET, (int32_t)ops[1].number};
    }
    return (struct location){ELSEWHERE, 0};
}

/* libdw calls a callee-saved register undefined where the CFI merely does not mention it. */
static bool is_unmentioned(struct location location) {
    return location.kind == UNDEFINED || location.kind == UNCHANGED;
}

static bool reduce_cfa(Dwarf_Frame *frame, const struct dwarf_registers *registers,
                       struct unwind_rule *rule) {
    Dwarf_Op *ops;
    size_t count;
    enum register_slot base;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops[0].atom != DW_OP_bregx ||
        !fits_offset(ops[0].number2) || !dwarf_registers_slot(registers, ops[0].number, &base) ||
        base == REGISTER_PC)
        return false;
    rule->cfa_base = base;
    rule->cfa_offset = (int32_t)ops[0].number2;
    return true;
}

static bool reduce_registers(Dwarf_Frame *frame, const struct dwarf_registers *registers,
                             struct unwind_rule *rule) {
    for (enum register_slot slot = REGISTER_FP; slot < REGISTER_SAVED_COUNT; slot++) {
        struct location saved = locate(frame, registers->number[slot]);
        if (saved.kind != SAVED_AT_OFFSET && !is_unmentioned(saved)) return false;
        rule->saved[slot] = saved.offset;
    }
    struct location stack_pointer = locate(frame, registers->number[REGISTER_SP]);
    return stack_pointer.kind == EQUALS_CFA || is_unmentioned(stack_pointer);
}

struct unwind_rule unwind_rule_at(struct cfi_table *table, uint64_t address) {
    const struct dwarf_registers *registers = table ? dwarf_registers_of(cfi_table_machine(table)) : NULL;
    if (!registers) return (struct unwind_rule){.kind = RULE_NONE};

    g_auto(CfiRow) row;
    cfi_row_init(&row, table, address);
    bool signal_frame;
    if (!row.frame ||
        dwarf_frame_info(row.frame, NULL, NULL, &signal_frame) != registers->number[REGISTER_PC])
        return (struct unwind_rule){.kind = RULE_NONE};

    struct location return_address = locate(row.frame, registers->number[REGISTER_PC]);
    if (return_address.kind == UNDEFINED) return (struct unwind_rule){.kind = RULE_ROOT};

    struct unwind_rule rule = {
        .kind = RULE_OFFSETS, .signal_frame = signal_frame, .return_offset = return_address.offset};
    if (return_address.kind == SAVED_AT_OFFSET && reduce_cfa(row.frame, registers, &rule) &&
        reduce_registers(row.frame, registers, &rule))
        return rule;
    return (struct unwind_rule){.kind = RULE_EXPRESSION, .signal_frame = signal_frame};
}
