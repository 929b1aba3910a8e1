/* Knows the instructions that compilers begin functions with, and no more. */
#include <string.h>

#include "preload/arch/arch.h"

enum { JUMP_BYTES = 5, INSTRUCTION_BYTES_MAX = 15, JUMP = 0xe9, CALL = 0xe8, ESCAPE = 0x0f, JUMP_IF = 0x80 };

const uint64_t arch_detour_reach = 1 << 30;

static const uint8_t landing_pad[] = {0xf3, 0x0f, 0x1e, 0xfa};

struct instruction {
    size_t size;        /* 0 if it is not known */
    size_t relative_at; /* where it has a 32-bit distance from its own end to its operand; or 0 */
    enum { FLOW_ON, FLOW_BRANCH, FLOW_JUMP, FLOW_CALL, FLOW_LEAVE } flow;
    const uint8_t *target; /* of a direct branch, jump or call */
    uint8_t condition;
};

/*
 * One letter for each opcode. `.` is unknown, and `-` stands alone. `m` has a ModRM byte; `b` and `z` an
 * immediate of 1 byte or of the operand's size, and `B` and `Z` both. `v` is `z` that can have 8 bytes, `t`
 * is the group of `test`, and `f` that of indirect jumps. `j` and `J` have a distance of 1 or 4 bytes, and
 * `r` returns.
 */
/* clang-format off */
static const char one_byte_forms[] =
    "mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.."
    "................" "----------------" "...m....zZbB...." "jjjjjjjjjjjjjjjj"
    "BZ.Bmmmmmmmm.m.." "-.......--......" "........bz......" "bbbbbbbbvvvvvvvv"
    "BB.r..BZ.-......" "mmmm............" "........JJ.j...." "......tt......mf";
static const char two_byte_forms[] =
    "................" "mm............mm" "........mm......" "................"
    "mmmmmmmmmmmmmmmm" ".......m........" "..............mm" "..............mm"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...m...........m" "......mm....mmmm"
    "................" "......m........." "...............m" "................";
/* clang-format on */

_Static_assert(sizeof one_byte_forms == 257 && sizeof two_byte_forms == 257, "one letter for each opcode");

static int32_t read_distance(const uint8_t *at) {
    int32_t distance;
    memcpy(&distance, at, sizeof distance);
    return distance;
}

/* Returns the end of the ModRM byte and of what it calls for. */
static const uint8_t *skip_operand(const uint8_t *code, const uint8_t *at, struct instruction *out) {
    unsigned mode = *at >> 6, base = *at & 7;
    at++;
    if (mode == 3) return at;
    if (mode == 0 && base == 5) out->relative_at = (size_t)(at - code);
    if (base == 4) base = *at++ & 7;
    return at + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static struct instruction decode_branch(const uint8_t *code, const uint8_t *at, char form) {
    uint8_t opcode = at[-1];
    const uint8_t *end = at + (form == 'j' ? 1 : 4);
    return (struct instruction){.size = (size_t)(end - code),
                                .flow = opcode == CALL  ? FLOW_CALL
                                        : opcode > CALL ? FLOW_JUMP
                                                        : FLOW_BRANCH,
                                .target = end + (form == 'j' ? (int8_t)*at : read_distance(at)),
                                .condition = opcode & 15};
}

/* It reads a copy, since the instruction can be the last on its page. */
static struct instruction decode(const uint8_t *place, size_t left) {
    uint8_t code[2 * INSTRUCTION_BYTES_MAX] = {0};
    memcpy(code, place, left < INSTRUCTION_BYTES_MAX ? left : INSTRUCTION_BYTES_MAX);
    const uint8_t *at = code;
    size_t operand_bytes = 4;
    for (; *at && strchr("\x66\x2e\x64\x65\xf2\xf3", *at); at++)
        if (*at == 0x66) operand_bytes = 2;
    bool is_wide = (*at & 0xf8) == 0x48;
    if (is_wide) operand_bytes = 4;
    at += (*at & 0xf0) == 0x40;
    char form = *at == ESCAPE ? two_byte_forms[*++at] : one_byte_forms[*at];
    at++;

    struct instruction found = {0};
    unsigned operation = *at >> 3 & 7;
    if (form == 'j' || form == 'J') {
        found = decode_branch(code, at, form);
        found.target = place + (found.target - code);
        return found.size <= left && operand_bytes == 4 ? found : (struct instruction){0};
    }
    if (form == 't') form = operation > 1 ? 'm' : at[-1] & 1 ? 'Z' : 'B';
    if (form == 'f') found.flow = operation == 2 ? FLOW_CALL : operation == 4 ? FLOW_LEAVE : FLOW_ON;
    if (form == 'r') found.flow = FLOW_LEAVE;
    if (strchr("mBZf", form)) at = skip_operand(code, at, &found);
    if (form == 'b' || form == 'B') at++;
    if (form == 'z' || form == 'Z' || form == 'v') at += form == 'v' && is_wide ? 8 : operand_bytes;
    found.size = form != '.' && (size_t)(at - code) <= left ? (size_t)(at - code) : 0;
    return found;
}

/* Returns the end of the distance, or NULL if it does not fit. `after` more bytes of the instruction follow.
 */
static uint8_t *put_distance(uint8_t *at, const uint8_t *target, size_t after) {
    int64_t distance = target - (at + sizeof(int32_t) + after);
    int32_t narrow = (int32_t)distance;
    return narrow == distance ? mempcpy(at, &narrow, sizeof narrow) : NULL;
}

static uint8_t *put_moved(uint8_t *at, const uint8_t *from, const struct instruction *instruction) {
    if (instruction->target) {
        if (instruction->flow == FLOW_BRANCH) *at++ = ESCAPE;
        *at++ = instruction->flow == FLOW_BRANCH ? JUMP_IF | instruction->condition
                : instruction->flow == FLOW_CALL ? CALL
                                                 : JUMP;
        return put_distance(at, instruction->target, 0);
    }
    memcpy(at, from, instruction->size);
    size_t offset = instruction->relative_at;
    if (offset && !put_distance(at + offset, from + instruction->size + read_distance(from + offset),
                                instruction->size - offset - sizeof(int32_t)))
        return NULL;
    return at + instruction->size;
}

/* `starts` has a bit for each moved instruction but the first. Past an unknown instruction, any byte may be a
 * jump. */
static bool jumps_into(const uint8_t *code, size_t size, uint32_t starts) {
    bool is_in_step = true;
    for (size_t at = 0; at < size;) {
        struct instruction instruction = decode(code + at, size - at);
        uint64_t offset = (uint64_t)(instruction.target - code);
        if (instruction.target && offset < 32 && starts >> offset & 1) return true;
        is_in_step &= instruction.size != 0;
        at += is_in_step ? instruction.size : 1;
    }
    return false;
}

enum detour_result arch_make_detour(struct detour *detour) {
    bool has_pad =
        detour->size >= sizeof landing_pad && !memcmp(detour->function, landing_pad, sizeof landing_pad);
    size_t kept = has_pad ? sizeof landing_pad : 0, size = detour->size - kept, moved = 0;
    const uint8_t *start = detour->function + kept;
    if (size < JUMP_BYTES) return DETOUR_NEEDLESS;

    /* movabs $context, %r9; jmp *hook */
    uint8_t *at = detour->code;
    if (detour->context) at = mempcpy(mempcpy(at, "\x49\xb9", 2), &detour->context, sizeof(void *));
    at = mempcpy(mempcpy(at, "\xff\x25\0\0\0\0", 6), &detour->hook, sizeof(void *));
    detour->original = at;
    at = mempcpy(at, landing_pad, sizeof landing_pad);
    uint32_t starts = 0;
    while (moved < JUMP_BYTES) {
        struct instruction instruction = decode(start + moved, size - moved);
        if (!instruction.size || (instruction.flow == FLOW_CALL && detour->may_throw))
            return DETOUR_NOT_UNDERSTOOD;
        if (moved) starts |= 1U << moved;
        if (!(at = put_moved(at, start + moved, &instruction))) return DETOUR_NOT_UNDERSTOOD;
        moved += instruction.size;
        /* What follows is reached from elsewhere. */
        if (moved < JUMP_BYTES && instruction.flow != FLOW_ON && instruction.flow != FLOW_BRANCH)
            return DETOUR_NOT_UNDERSTOOD;
    }
    *at++ = JUMP;
    if (!put_distance(at, start + moved, 0) || jumps_into(start, size, starts)) return DETOUR_NOT_UNDERSTOOD;

    int32_t distance = (int32_t)(detour->code - (start + JUMP_BYTES));
    at = mempcpy(detour->patch, landing_pad, kept);
    *at++ = JUMP;
    memcpy(at, &distance, sizeof distance);
    detour->patch_size = kept + JUMP_BYTES;
    return DETOUR_MADE;
}
