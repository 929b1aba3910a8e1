/* Rules and libunwind steps over hand-made sections, and rules against libdw's own reading of real files. */
#include <check.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/arch/ticks.h"
#include "symbolizer/unwind/arch/libunwind_target.h"
#include "symbolizer/unwind/arch/machines.h"
#include "symbolizer/unwind/libunwind_step.h"
#include "symbolizer/unwind/rule.h"
#include "tests/unit/suite.h"

enum { RBX = 3, RBP = 6, RSP = 7, R10 = 10, RIP = 16 };
enum { X29 = 29, X30, SP };
enum { CODE = 0x1000, CODE_SIZE = 0x40, EH_FRAME = 0x8000, BIAS = 0x550000, STACK = 0x7000000, WORDS = 8 };

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define PUSH_RBP DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | RBP, 2
#define SET_RBP DW_CFA_advance_loc | 3, DW_CFA_def_cfa_register, RBP
/* As in a frame that GCC realigned: the CFA is stored below the frame pointer. */
#define REALIGNED DW_CFA_def_cfa_expression, 3, DW_OP_breg0 + RBP, 0x78, DW_OP_deref

/* The machine of the sections that are made here. */
static uint16_t machine = EM_X86_64;

static void put(GByteArray *out, uint64_t value, size_t size) {
    g_byte_array_append(out, (void *)&value, size);
}

static void add_function(GByteArray *out, bool eh_frame, uint64_t start, uint64_t size,
                         const uint8_t *program, size_t length) {
    static const uint8_t x86_64[5] = {DW_CFA_def_cfa, RSP, 8, DW_CFA_offset | RIP, 1};
    static const uint8_t aarch64[sizeof x86_64] = {DW_CFA_def_cfa, SP, 0};
    uint8_t column = machine == EM_X86_64 ? RIP : X30;
    uint32_t cie = out->len;
    put(out, (eh_frame ? 13 : 9) + sizeof x86_64, 4);
    put(out, eh_frame ? 0 : UINT32_MAX, 4);
    if (eh_frame)
        g_byte_array_append(out, BYTES(1, 'z', 'R', 0, 1, 0x78, column, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4));
    else
        g_byte_array_append(out, BYTES(1, 0, 1, 0x78, column));
    g_byte_array_append(out, machine == EM_X86_64 ? x86_64 : aarch64, sizeof x86_64);

    put(out, (eh_frame ? 13 : 20) + length, 4);
    put(out, eh_frame ? out->len - cie : cie, 4);
    put(out, eh_frame ? start - EH_FRAME - out->len : start, eh_frame ? 4 : 8);
    put(out, size, eh_frame ? 5 : 8); /* the fifth byte: no augmentation data */
    g_byte_array_append(out, program, length);
}

/* Takes the arrays. */
static struct cfi_table *table_from(GByteArray *eh_frame, GByteArray *debug_frame) {
    g_autoptr(GBytes) eh = eh_frame ? g_byte_array_free_to_bytes(eh_frame) : NULL;
    g_autoptr(GBytes) debug = debug_frame ? g_byte_array_free_to_bytes(debug_frame) : NULL;
    return cfi_table_new(&(struct cfi_sections){
        .machine = machine, .eh_frame = eh, .eh_frame_address = EH_FRAME, .debug_frame = debug});
}

static struct cfi_table *table_of(bool eh_frame, const uint8_t *program, size_t length) {
    GByteArray *section = g_byte_array_new();
    add_function(section, eh_frame, CODE, CODE_SIZE, program, length);
    return eh_frame ? table_from(section, NULL) : table_from(NULL, section);
}

static enum rule_kind kind_of(const uint8_t *program, size_t length) {
    struct cfi_table *table = table_of(true, program, length);
    enum rule_kind kind = unwind_rule_at(table, CODE).kind;
    cfi_table_free(table);
    return kind;
}

static struct libunwind_stepper *stepper;
static uint64_t stack[WORDS];
static struct registers registers;

static void set_up(void) {
    stepper = libunwind_stepper_new();
    for (int i = 0; i < WORDS; i++) stack[i] = 0xa000 + i;
}

static void tear_down(void) { libunwind_stepper_free(stepper); }

static bool read_stack(const void *words, uint64_t address, uint64_t *word) {
    if (address - STACK >= sizeof stack || address % 8) return false;
    *word = ((const uint64_t *)words)[(address - STACK) / 8];
    return true;
}

static enum step_result step(struct cfi_table *table, uint64_t offset, bool exact_pc) {
    registers =
        (struct registers){{[REGISTER_FP] = STACK + 16, 11, 12, 13, 14, 15, STACK, BIAS + CODE + offset}};
    return libunwind_step(stepper, &(struct libunwind_frame){table, BIAS, exact_pc, read_stack, stack},
                          &registers);
}

START_TEST(rules_follow_the_prologue) {
    struct cfi_table *table = table_of(_i, BYTES(PUSH_RBP, SET_RBP, DW_CFA_offset | RBX, 3));
    struct unwind_rule entry = unwind_rule_at(table, CODE), body = unwind_rule_at(table, CODE + 4);
    ck_assert(entry.kind == RULE_OFFSETS && entry.cfa_base == REGISTER_SP && entry.cfa_offset == 8);
    ck_assert(entry.return_offset == -8 && entry.saved[REGISTER_FP] == 0 && !entry.signal_frame);
    ck_assert(body.kind == RULE_OFFSETS && body.cfa_base == REGISTER_FP && body.cfa_offset == 16);
    ck_assert(body.saved[REGISTER_FP] == -16 && body.saved[1] == -24 && body.saved[2] == 0);
    ck_assert_int_eq(unwind_rule_at(table, CODE - 1).kind, RULE_NONE);
    ck_assert_int_eq(unwind_rule_at(table, CODE + CODE_SIZE).kind, RULE_NONE);
    cfi_table_free(table);
}
END_TEST

/* The function signs its return address, with either instruction, and then puts its record below its locals.
 */
START_TEST(aarch64_rules_follow_the_prologue) {
    machine = EM_AARCH64;
    uint8_t sign = _i ? DW_CFA_AARCH64_negate_ra_state : 0x2c;
    struct cfi_table *table =
        table_of(true, BYTES(DW_CFA_advance_loc | 4, sign, DW_CFA_advance_loc | 4, DW_CFA_def_cfa_offset,
                             sign, DW_CFA_advance_loc | 4, DW_CFA_def_cfa_offset, 64, DW_CFA_offset | X30, 7,
                             DW_CFA_advance_loc | 4, DW_CFA_offset | X29, 8));
    for (int offset = 0; offset <= 8; offset += 4) {
        struct unwind_rule leaf = unwind_rule_at(table, CODE + offset);
        ck_assert(leaf.kind == RULE_LEAF && leaf.cfa_offset == (offset == 8 ? sign : 0));
    }
    struct unwind_rule saved = unwind_rule_at(table, CODE + 12), body = unwind_rule_at(table, CODE + 16);
    ck_assert(saved.kind == RULE_OFFSETS && !saved.has_frame_record);
    ck_assert(body.kind == RULE_OFFSETS && body.has_frame_record && body.cfa_base == REGISTER_SP);
    ck_assert(body.cfa_offset == 64 && body.saved[REGISTER_FP] == -64 && body.return_offset == -56);
    cfi_table_free(table);
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_undefined, X30)), RULE_ROOT);
    machine = EM_X86_64;
}
END_TEST

START_TEST(what_offsets_cannot_say) {
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_undefined, RIP)), RULE_ROOT);
    ck_assert_int_eq(kind_of(BYTES(REALIGNED)), RULE_EXPRESSION);
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_def_cfa_register, R10)), RULE_EXPRESSION);
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_register, RIP, RBX)), RULE_EXPRESSION);
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_offset | RBX, 0)), RULE_EXPRESSION);
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_offset | RSP, 2)), RULE_EXPRESSION);
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_def_cfa_offset, 0x80, 0x80, 0x80, 0x80, 0x10)), RULE_EXPRESSION);
}
END_TEST

START_TEST(unsound_instructions_give_no_rule) {
    uint8_t remember[100];
    memset(remember, DW_CFA_remember_state, sizeof remember);
    ck_assert_int_eq(kind_of(remember, sizeof remember), RULE_NONE);
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_undefined, 0xff, 0xff, 0xff, 0x1f)), RULE_NONE);
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_def_cfa_expression, 50)), RULE_NONE);
    ck_assert_int_eq(kind_of(BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_lit1, DW_OP_lit1, DW_OP_div)),
                     RULE_NONE);
    ck_assert_ptr_null(table_from(g_byte_array_append(g_byte_array_new(), BYTES(1, 2, 3, 4, 5)), NULL));
    ck_assert_ptr_null(table_from(NULL, NULL));
}
END_TEST

START_TEST(eh_frame_comes_first_and_discarded_code_never) {
    GByteArray *eh_frame = g_byte_array_new(), *debug_frame = g_byte_array_new();
    add_function(eh_frame, true, CODE, 8, BYTES(DW_CFA_def_cfa_offset, 16));
    add_function(debug_frame, false, 0, 2 * CODE, BYTES(DW_CFA_def_cfa_offset, 24));
    add_function(debug_frame, false, CODE, 16, BYTES(DW_CFA_def_cfa_offset, 32));
    struct cfi_table *table = table_from(eh_frame, debug_frame);
    ck_assert_int_eq(unwind_rule_at(table, CODE).cfa_offset, 16);
    ck_assert_int_eq(unwind_rule_at(table, CODE + 8).cfa_offset, 32);
    ck_assert_int_eq(unwind_rule_at(table, CODE - 1).kind, RULE_NONE);
    cfi_table_free(table);
}
END_TEST

START_TEST(a_return_address_takes_the_row_of_its_call) {
    struct cfi_table *table = table_of(_i, BYTES(PUSH_RBP, SET_RBP));
    ck_assert_int_eq(step(table, 1, false), STEP_DONE);
    ck_assert_uint_eq(registers.slot[REGISTER_PC], stack[0]);
    ck_assert_int_eq(step(table, 1, true), STEP_DONE);
    ck_assert_uint_eq(registers.slot[REGISTER_PC], stack[1]);
    ck_assert_int_eq(step(table, CODE_SIZE, false), STEP_DONE);
    struct registers caller = {{stack[2], 11, 12, 13, 14, 15, STACK + 32, stack[3]}};
    ck_assert_mem_eq(&registers, &caller, sizeof caller);
    cfi_table_free(table);
}
END_TEST

START_TEST(expressions_are_stepped) {
    struct cfi_table *table = table_of(_i, BYTES(REALIGNED));
    stack[1] = STACK + 48;
    ck_assert_int_eq(step(table, 9, false), STEP_DONE);
    ck_assert(registers.slot[REGISTER_SP] == STACK + 48 && registers.slot[REGISTER_PC] == stack[5]);
    stack[1] = 0;
    ck_assert_int_eq(step(table, 9, false), STEP_FAILED);
    cfi_table_free(table);

    /* A PLT entry, which has pushed a word from its eleventh byte on. */
    table = table_of(_i, BYTES(DW_CFA_def_cfa_expression, 11, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15,
                               DW_OP_and, DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus));
    stack[1] = 0xb000;
    ck_assert(step(table, 10, true) == STEP_DONE && registers.slot[REGISTER_PC] == stack[0]);
    ck_assert(step(table, 11, true) == STEP_DONE && registers.slot[REGISTER_PC] == stack[1]);
    cfi_table_free(table);
}
END_TEST

START_TEST(steps_never_guess_or_go_stale) {
    struct cfi_table *plain = table_of(true, BYTES(DW_CFA_nop));
    struct cfi_table *root = table_of(true, BYTES(DW_CFA_undefined, RIP));
    struct cfi_table *loop = table_of(true, BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_skip, 0xfd, 0xff));
    struct cfi_table *scratch = table_of(true, BYTES(DW_CFA_def_cfa_register, R10));
    ck_assert_int_eq(step(plain, 9, false), STEP_DONE);
    ck_assert_int_eq(step(root, 9, false), STEP_ROOT);
    ck_assert_int_eq(step(loop, 9, false), STEP_FAILED);
    ck_assert_int_eq(step(scratch, 9, false), STEP_FAILED);
    ck_assert_int_eq(step(plain, CODE_SIZE, true), STEP_FAILED);
    stack[0] = 0;
    ck_assert_int_eq(step(plain, 9, false), STEP_FAILED);
    ck_assert_uint_eq(registers.slot[REGISTER_SP], STACK);
    cfi_table_free(plain);
    cfi_table_free(root);
    cfi_table_free(loop);
    cfi_table_free(scratch);
}
END_TEST

START_TEST(damaged_sections_give_consistent_answers) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 5000; round++) {
        GByteArray *section = g_byte_array_new();
        add_function(section, _i, CODE, CODE_SIZE,
                     BYTES(PUSH_RBP, SET_RBP, DW_CFA_advance_loc | 4, REALIGNED));
        for (int n = 0; n <= round % 3; n++)
            section->data[g_rand_int_range(random, 0, section->len)] = g_rand_int(random) >> (24 + round % 4);
        struct cfi_table *table = _i ? table_from(section, NULL) : table_from(NULL, section);
        uint64_t offset = g_rand_int_range(random, 0, 12);
        bool is_root = unwind_rule_at(table, CODE + offset).kind == RULE_ROOT;
        enum step_result result = step(table, offset, true);
        ck_assert(result != STEP_ROOT || is_root);
        ck_assert(result != STEP_DONE || registers.slot[REGISTER_PC] != 0);
        cfi_table_free(table);
    }
}
END_TEST

static GBytes *section_of(Elf *elf, const char *name, uint64_t *address) {
    size_t names;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (strcmp(elf_strptr(elf, names, gelf_getshdr(section, &header)->sh_name), name) != 0) continue;
        *address = header.sh_addr;
        return g_bytes_new(elf_rawdata(section, NULL)->d_buf, header.sh_size);
    }
    ck_abort_msg("no section %s", name);
    return NULL;
}

/* With the linker's search table, without one, and with one that belongs elsewhere. */
START_TEST(rules_agree_with_libdw_on_libc) {
    Dl_info libc;
    ck_assert(dladdr(stdout, &libc));
    elf_version(EV_CURRENT);
    int file = open(libc.dli_fname, O_RDONLY);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    struct cfi_sections sections = {.machine = ARCH_MACHINE};
    uint64_t text_address = 0;
    g_autoptr(GBytes) text = section_of(elf, ".text", &text_address);
    g_autoptr(GBytes) eh_frame = section_of(elf, ".eh_frame", &sections.eh_frame_address);
    g_autoptr(GBytes) header = section_of(elf, ".eh_frame_hdr", &sections.eh_frame_hdr_address);
    sections.eh_frame = eh_frame;
    sections.eh_frame_hdr = _i == 1 ? NULL : header;
    sections.eh_frame_hdr_address += _i == 2 ? 64 : 0;
    struct cfi_table *table = cfi_table_new(&sections);

    Dwarf_CFI *reference = dwarf_getcfi_elf(elf);
    int compared = 0;
    for (uint64_t address = text_address; address < text_address + g_bytes_get_size(text); address += 101) {
        struct unwind_rule rule = unwind_rule_at(table, address);
        Dwarf_Frame *frame = NULL;
        ck_assert_int_eq(dwarf_cfi_addrframe(reference, address, &frame) != 0, rule.kind == RULE_NONE);
        Dwarf_Op *cfa;
        size_t count;
        if (rule.kind == RULE_OFFSETS) {
            ck_assert(dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1);
            ck_assert_int_eq(cfa->number2, rule.cfa_offset);
            ck_assert_int_eq(cfa->number == machine_of(ARCH_MACHINE)->number[REGISTER_SP],
                             rule.cfa_base == REGISTER_SP);
            compared++;
        }
        free(frame);
    }
    ck_assert_int_gt(compared, 5000);
    dwarf_cfi_end(reference);
    cfi_table_free(table);
    elf_end(elf);
    close(file);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("cfi");
    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    /* Loops of two run on `.debug_frame`, then on `.eh_frame`. */
    tcase_add_loop_test(tests, rules_follow_the_prologue, 0, 2);
    tcase_add_loop_test(tests, aarch64_rules_follow_the_prologue, 0, 2);
    tcase_add_test(tests, what_offsets_cannot_say);
    tcase_add_test(tests, unsound_instructions_give_no_rule);
    tcase_add_test(tests, eh_frame_comes_first_and_discarded_code_never);
    if (LIBUNWIND_MACHINE == EM_X86_64) {
        tcase_add_loop_test(tests, a_return_address_takes_the_row_of_its_call, 0, 2);
        tcase_add_loop_test(tests, expressions_are_stepped, 0, 2);
        tcase_add_test(tests, steps_never_guess_or_go_stale);
    }
    tcase_add_loop_test(tests, damaged_sections_give_consistent_answers, 0, 2);
    tcase_add_loop_test(tests, rules_agree_with_libdw_on_libc, 0, 3);

    return run_suite("cfi", tests);
}
