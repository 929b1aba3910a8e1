#include "symbolizer/elf/line_program.h"

#include <dwarf.h>

#include "common/cursor.h"

static const uint64_t nowhere = UINT64_C(1) << 63;

struct opcodes {
    struct cursor code;
    uint8_t first_special;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 on */
};

static bool read_header(struct cursor c, struct opcodes *out) {
    uint64_t length = cursor_u32(&c);
    bool is_wide = length == DWARF3_LENGTH_64_BIT;
    struct cursor unit = cursor_part(&c, is_wide ? cursor_u64(&c) : length);
    uint16_t version = cursor_u16(&unit);
    if (version >= 5) cursor_take(&unit, 2); /* the sizes of an address and of a segment selector */
    struct cursor header = cursor_part(&unit, cursor_uint(&unit, is_wide ? 8 : 4));
    cursor_take(&header, version >= 4 ? 5 : 4); /* how special opcodes advance */
    uint8_t first_special = cursor_u8(&header);
    const uint8_t *operand_counts = cursor_take(&header, (size_t)first_special - 1);
    if (header.failed) return false;
    *out = (struct opcodes){unit, first_special, operand_counts};
    return true;
}

/* Returns the opcode and the operands of the next extended instruction. Empty at the end. */
static struct cursor next_extended(struct opcodes *opcodes) {
    struct cursor *code = &opcodes->code;
    while (cursor_left(code)) {
        uint8_t opcode = cursor_u8(code);
        if (opcode >= opcodes->first_special) continue;
        if (!opcode) return cursor_part(code, cursor_varint(code));
        if (opcode == DW_LNS_fixed_advance_pc)
            cursor_u16(code);
        else
            for (unsigned i = 0; i < opcodes->operand_counts[opcode - 1]; i++) cursor_varint(code);
    }
    return cursor_over(NULL, 0);
}

void line_program_move_discarded(uint8_t *program, size_t size) {
    struct opcodes opcodes;
    if (!read_header(cursor_over(program, size), &opcodes)) return;
    bool discarded = false;
    while (cursor_left(&opcodes.code)) {
        struct cursor instruction = next_extended(&opcodes);
        uint8_t opcode = cursor_u8(&instruction);
        if (opcode == DW_LNE_end_sequence) discarded = false;
        if (opcode != DW_LNE_set_address || cursor_left(&instruction) != sizeof nowhere) continue;
        uint8_t *operand = program + (instruction.at - program);
        uint64_t address = cursor_u64(&instruction);
        /* A linker can be told to write -1 instead, from which the rows wrap around. */
        discarded |= !address || address == UINT64_MAX;
        if (discarded) memcpy(operand, &nowhere, sizeof nowhere);
    }
}
