#include "symbolizer/elf/cfi_image.h"

#include <dwarf.h>

enum { PRIMARY_OPCODE_MASK = 0xc0, CIE_VERSION = 3, RECORD_ALIGNMENT = 8 };
/* Armv9.5's variant of DW_CFA_AARCH64_negate_ra_state, which older headers lack. */
enum { CFA_NEGATE_RA_STATE_WITH_PC = 0x2c };

/* One letter an operand: `r`egister, LEB128 `n`umber, `b`lock, or a size in bytes. NULL if not supported. */
static const char *operands_of(uint8_t opcode) {
    static const char *const extended[DW_CFA_advance_loc] = {
        [DW_CFA_nop] = "",
        [DW_CFA_advance_loc1] = "1",
        [DW_CFA_advance_loc2] = "2",
        [DW_CFA_advance_loc4] = "4",
        [DW_CFA_offset_extended] = "rn",
        [DW_CFA_restore_extended] = "r",
        [DW_CFA_undefined] = "r",
        [DW_CFA_same_value] = "r",
        [DW_CFA_register] = "rr",
        [DW_CFA_remember_state] = "",
        [DW_CFA_restore_state] = "",
        [DW_CFA_def_cfa] = "rn",
        [DW_CFA_def_cfa_register] = "r",
        [DW_CFA_def_cfa_offset] = "n",
        [DW_CFA_def_cfa_expression] = "b",
        [DW_CFA_expression] = "rb",
        [DW_CFA_offset_extended_sf] = "rn",
        [DW_CFA_def_cfa_sf] = "rn",
        [DW_CFA_def_cfa_offset_sf] = "n",
        [DW_CFA_val_offset] = "rn",
        [DW_CFA_val_offset_sf] = "rn",
        [DW_CFA_val_expression] = "rb",
        [CFA_NEGATE_RA_STATE_WITH_PC] = "",
        [DW_CFA_AARCH64_negate_ra_state] = "",
        [DW_CFA_GNU_args_size] = "n",
        [DW_CFA_GNU_negative_offset_extended] = "rn",
    };
    if (!(opcode & PRIMARY_OPCODE_MASK)) return extended[opcode];
    return (opcode & PRIMARY_OPCODE_MASK) == DW_CFA_offset ? "n" : "";
}

/* Likewise for expressions. Branches could loop, and libunwind's division traps on overflow. */
static const char *expression_operands_of(uint8_t opcode) {
    static const char *const operands[UINT8_MAX + 1] = {
        [DW_OP_deref] = "",
        [DW_OP_const1u... DW_OP_const1s] = "1",
        [DW_OP_const2u... DW_OP_const2s] = "2",
        [DW_OP_const4u... DW_OP_const4s] = "4",
        [DW_OP_const8u... DW_OP_const8s] = "8",
        [DW_OP_constu... DW_OP_consts] = "n",
        [DW_OP_dup... DW_OP_over] = "",
        [DW_OP_pick] = "1",
        [DW_OP_swap... DW_OP_rot] = "",
        [DW_OP_abs... DW_OP_and] = "",
        [DW_OP_minus] = "",
        [DW_OP_mul... DW_OP_plus] = "",
        [DW_OP_plus_uconst] = "n",
        [DW_OP_shl... DW_OP_xor] = "",
        [DW_OP_eq... DW_OP_ne] = "",
        [DW_OP_lit0... DW_OP_reg31] = "",
        [DW_OP_breg0... DW_OP_breg31] = "n",
        [DW_OP_regx] = "r",
        [DW_OP_bregx] = "rn",
        [DW_OP_deref_size] = "1",
        [DW_OP_nop] = "",
    };
    return operands[opcode];
}

static bool expression_is_sound(struct cursor c);

static bool take_operands(struct cursor *c, const char *operand) {
    if (!operand) return false;
    for (; *operand; operand++) {
        uint64_t value = g_ascii_isdigit(*operand) ? cursor_uint(c, *operand - '0') : cursor_varint(c);
        if (*operand == 'r' && value > CFI_MAX_REGISTER) return false;
        if (*operand == 'b' && !expression_is_sound(cursor_part(c, value))) return false;
    }
    return !c->failed;
}

static bool expression_is_sound(struct cursor c) {
    while (cursor_left(&c))
        if (!take_operands(&c, expression_operands_of(cursor_u8(&c)))) return false;
    return true;
}

/* libdw allocates by register number, for each remembered state: a few bytes could cost gigabytes. */
static bool instructions_are_sound(struct cursor c) {
    if (cursor_left(&c) > CFI_MAX_INSTRUCTION_BYTES) return false;
    unsigned remembered = 0;
    while (cursor_left(&c)) {
        uint8_t opcode = cursor_u8(&c);
        if (!take_operands(&c, operands_of(opcode))) return false;
        if (opcode == DW_CFA_remember_state && ++remembered > CFI_MAX_REMEMBERED_STATES) return false;
        if (opcode == DW_CFA_restore_state && remembered-- == 0) return false;
    }
    return true;
}

static void put_uint(GByteArray *image, uint64_t value, size_t size) {
    g_byte_array_append(image, (const uint8_t *)&value, size);
}

/* Signed LEB128. Of a value that is not negative, it is a valid unsigned one too. */
static void put_leb128(GByteArray *image, int64_t value) {
    for (; value < -0x40 || value >= 0x40; value >>= 7) put_uint(image, (value & 0x7f) | 0x80, 1);
    put_uint(image, value & 0x7f, 1);
}

static uint32_t begin_record(GByteArray *image) {
    put_uint(image, 0, sizeof(uint32_t));
    return image->len - sizeof(uint32_t);
}

/*
 * Return addresses are recorded without their signatures, so it does not matter where they have one. Those
 * instructions are left out, because libdw refuses the newer one, and can take the older for SPARC's.
 */
static void put_instructions(GByteArray *image, struct cursor c) {
    const uint8_t *from = c.at;
    while (cursor_left(&c)) {
        uint8_t opcode = cursor_u8(&c);
        take_operands(&c, operands_of(opcode));
        if (opcode != DW_CFA_AARCH64_negate_ra_state && opcode != CFA_NEGATE_RA_STATE_WITH_PC) continue;
        g_byte_array_append(image, from, (guint)(c.at - 1 - from));
        from = c.at;
    }
    if (from != c.at) g_byte_array_append(image, from, (guint)(c.at - from));
}

static void end_record(GByteArray *image, uint32_t record, struct cursor instructions) {
    put_instructions(image, instructions);
    while ((image->len - record) % RECORD_ALIGNMENT) put_uint(image, DW_CFA_nop, 1);
    uint32_t length = image->len - record - sizeof length;
    memcpy(image->data + record, &length, sizeof length);
}

bool cfi_image_append(GByteArray *image, const struct cfi_entry *entry, uint64_t start,
                      uint32_t *fde_offset) {
    if (entry->return_register > CFI_MAX_REGISTER || entry->code_alignment > INT64_MAX ||
        !instructions_are_sound(entry->initial_instructions) || !instructions_are_sound(entry->instructions))
        return false;

    const char *augmentation = entry->signal_frame ? "zRS" : "zR";
    uint32_t cie = begin_record(image);
    put_uint(image, 0, sizeof(uint32_t)); /* marks a CIE */
    put_uint(image, CIE_VERSION, 1);
    g_byte_array_append(image, (const uint8_t *)augmentation, strlen(augmentation) + 1);
    put_leb128(image, (int64_t)entry->code_alignment);
    put_leb128(image, entry->data_alignment);
    put_leb128(image, (int64_t)entry->return_register);
    put_leb128(image, 1); /* bytes of augmentation data */
    put_uint(image, DW_EH_PE_udata8, 1);
    end_record(image, cie, entry->initial_instructions);

    uint32_t fde = begin_record(image);
    put_uint(image, image->len - cie, sizeof(uint32_t));
    put_uint(image, start, sizeof(uint64_t));
    put_uint(image, entry->size, sizeof(uint64_t));
    put_leb128(image, 0); /* bytes of augmentation data */
    end_record(image, fde, entry->instructions);

    put_uint(image, 0, RECORD_ALIGNMENT); /* the terminator */
    *fde_offset = fde;
    return true;
}
