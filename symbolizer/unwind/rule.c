#include "symbolizer/unwind/rule.h"

#include <dwarf.h>

#include "symbolizer/elf/cfi_row.h"
#include "symbolizer/unwind/arch/frames.h"
#include "symbolizer/unwind/arch/machines.h"

/* Where the caller's value of a register is. */
struct place {
    enum { UNDEFINED, UNCHANGED, SAVED_AT_OFFSET, EQUALS_CFA, ELSEWHERE } kind;
    int32_t offset; /* from the CFA */
};

static bool fits_offset(Dwarf_Word value) { return (int64_t)value == (int32_t)value; }

static struct place locate(Dwarf_Frame *frame, int number) {
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0) return (struct place){ELSEWHERE, 0};
    if (count == 0) return (struct place){ops ? UNDEFINED : UNCHANGED, 0};
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa) {
        if (ops[1].atom == DW_OP_stack_value) return (struct place){EQUALS_CFA, 0};
        if (ops[1].atom == DW_OP_plus_uconst && ops[1].number != 0 && fits_offset(ops[1].number))
            return (struct place){SAVED_AT_OFFSET, (int32_t)ops[1].number};
    }
    return (struct place){ELSEWHERE, 0};
}

/* libdw calls a callee-saved register undefined where the CFI merely does not mention it. */
static bool is_unmentioned(struct place place) { return place.kind == UNDEFINED || place.kind == UNCHANGED; }

static bool reduce_cfa(Dwarf_Frame *frame, const struct machine *machine, struct unwind_rule *rule) {
    Dwarf_Op *ops;
    size_t count;
    enum register_slot base;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops[0].atom != DW_OP_bregx ||
        !fits_offset(ops[0].number2) || !machine_slot(machine, ops[0].number, &base) || base == REGISTER_PC)
        return false;
    rule->cfa_base = base;
    rule->cfa_offset = (int32_t)ops[0].number2;
    return true;
}

static bool reduce_registers(Dwarf_Frame *frame, const struct machine *machine, struct unwind_rule *rule) {
    for (enum register_slot slot = REGISTER_FP; slot < REGISTER_SAVED_COUNT; slot++) {
        if (machine->number[slot] == NO_REGISTER) continue;
        struct place saved = locate(frame, machine->number[slot]);
        if (saved.kind != SAVED_AT_OFFSET && !is_unmentioned(saved)) return false;
        rule->saved[slot] = saved.offset;
    }
    struct place stack_pointer = locate(frame, machine->number[REGISTER_SP]);
    return stack_pointer.kind == EQUALS_CFA || is_unmentioned(stack_pointer);
}

/* Where records float, compilers leave the CFA on the sp, and the saved pair is the only sign of one. */
static bool has_frame_record(const struct machine *machine, const struct unwind_rule *rule) {
    int64_t saved_fp = rule->saved[REGISTER_FP];
    return rule->cfa_base == REGISTER_FP || (machine->frame_records_float && saved_fp &&
                                             rule->return_offset == saved_fp + FRAME_RETURN_ADDRESS);
}

struct unwind_rule unwind_rule_at(struct cfi_table *table, uint64_t address) {
    const struct machine *machine = table ? machine_of(cfi_table_machine(table)) : NULL;
    if (!machine) return (struct unwind_rule){.kind = RULE_NONE};

    g_auto(CfiRow) row;
    cfi_row_init(&row, table, address);
    bool signal_frame;
    if (!row.frame || dwarf_frame_info(row.frame, NULL, NULL, &signal_frame) != machine->number[REGISTER_PC])
        return (struct unwind_rule){.kind = RULE_NONE};

    struct place return_address = locate(row.frame, machine->number[REGISTER_PC]);
    if (return_address.kind == UNDEFINED) return (struct unwind_rule){.kind = RULE_ROOT};

    struct unwind_rule rule = {.signal_frame = signal_frame, .return_offset = return_address.offset};
    bool reduced = reduce_cfa(row.frame, machine, &rule) && reduce_registers(row.frame, machine, &rule);
    if (reduced && return_address.kind == SAVED_AT_OFFSET) {
        rule.kind = RULE_OFFSETS;
        rule.has_frame_record = has_frame_record(machine, &rule);
        return rule;
    }
    if (reduced && return_address.kind == UNCHANGED && machine->has_link_register &&
        rule.cfa_base == REGISTER_SP) {
        rule.kind = RULE_LEAF;
        return rule;
    }
    return (struct unwind_rule){.kind = RULE_EXPRESSION, .signal_frame = signal_frame};
}
