/* Jitdumps and perf maps, and look-up by address and time. */
#include <check.h>
#include <elf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "symbolizer/jit/compact.h"
#include "symbolizer/jit/jit_code.h"
#include "symbolizer/unwind/rule.h"
#include "tests/unit/suite.h"

enum { HEADER_SIZE = 40, VERSION_OFFSET = 4, MACHINE_OFFSET = 12, FLAGS_OFFSET = 32 };
enum { LOAD = 0, MOVE = 1, DEBUG_INFO = 2, UNWINDING_INFO = 4 };

/* Unwind data as Python 3.13 wrote it for 8 bytes of code, and as Node 24 did for 1,620. */
static const char python_unwind[] =
    "1400000000000000017a5200017810011b0c0708900100001c0000001c000000d8ffffff0800000000410e108602430d"
    "06430c0708000000011b033bc4ffffff01000000c0ffffffe0ffffff";
static const char node_unwind[] =
    "1800000000000000037a4c520001781002ff1b0c0708900100000000280000002000000084f9ffff5106000000410e10"
    "8602430d0603c4040d07410e08520c06100000000000000000000000011b033bb0ffffff010000005cf9ffffd0ffffff";
static const char empty_unwind[] = "011b033b00000000000000000000000000000000";

static GByteArray *dump;
static struct jit_code *code;

static void put(uint64_t value, size_t size) { g_byte_array_append(dump, (void *)&value, size); }

static void set_up(void) {
    code = jit_code_new(EM_X86_64);
    dump = g_byte_array_new();
    const uint32_t header[HEADER_SIZE / 4] = {0x4a695444, 1, HEADER_SIZE, EM_X86_64};
    g_byte_array_append(dump, (const void *)header, sizeof header);
}

static void tear_down(void) {
    jit_code_free(code);
    g_byte_array_unref(dump);
}

static void record(uint32_t type, size_t body_size, uint64_t time) {
    put(type, 4);
    put(16 + body_size, 4);
    put(time, 8);
}

static void load(uint64_t time, uint64_t start, uint64_t size, const char *name) {
    const uint64_t body[] = {0, start, start, size, 0};
    record(LOAD, sizeof body + strlen(name) + 1, time);
    g_byte_array_append(dump, (const void *)body, sizeof body);
    g_byte_array_append(dump, (const void *)name, strlen(name) + 1);
}

static void move(uint64_t time, uint64_t from, uint64_t to, uint64_t size) {
    const uint64_t body[] = {0, to, from, to, size, 0};
    record(MOVE, sizeof body, time);
    g_byte_array_append(dump, (const void *)body, sizeof body);
}

static void unwinding_info(const char *hex) {
    size_t size = strlen(hex) / 2;
    record(UNWINDING_INFO, 24 + size, 0);
    put(size, 8);
    put(20, 8);
    put(size, 8);
    for (; *hex; hex += 2) put(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]), 1);
}

static const char *add_dump(void) { return jit_code_add_jitdump(code, dump->data, dump->len); }
static const char *add_map(const char *text) { return jit_code_add_perf_map(code, text, strlen(text)); }

static const char *name_at(uint64_t address, uint64_t time) {
    const struct jit_symbol *symbol = jit_code_find(code, address, time).symbol;
    return symbol ? symbol->name : "";
}

static struct cfi_table *cfi_at(uint64_t address, uint64_t time) {
    return jit_code_cfi(code, jit_code_find(code, address, time).symbol);
}

START_TEST(reuse_agrees_with_a_plain_replay) {
    enum { BASE = 0x10000, SPACE = 200, LOADS = 300 };
    static int owner[LOADS + 1][SPACE]; /* by time and address: when its code was loaded, or 0 */
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int time = 1; time <= LOADS; time++) {
        int size = g_rand_int_range(random, 1, time % 20 ? 12 : SPACE);
        int start = g_rand_int_range(random, 0, SPACE - size);
        load(time, BASE + start, size, "f");
        bool overwritten[LOADS + 1] = {0};
        for (int a = start; a < start + size; a++) overwritten[owner[time - 1][a]] = true;
        for (int a = 0; a < SPACE; a++)
            owner[time][a] = overwritten[owner[time - 1][a]] ? 0 : owner[time - 1][a];
        for (int a = start; a < start + size; a++) owner[time][a] = time;
    }
    ck_assert_ptr_null(add_dump());
    jit_code_finish(code);

    for (int a = 0; a < SPACE; a++) {
        for (uint64_t from = 0, until; from <= LOADS; from = until) {
            int loaded = owner[from][a];
            for (until = from; until <= LOADS && owner[until][a] == loaded;) until++;
            struct jit_lookup found = jit_code_find(code, BASE + a, g_rand_int_range(random, from, until));
            ck_assert_ptr_eq(found.symbol, loaded ? jit_code_symbols(code)->pdata[loaded - 1] : NULL);
            ck_assert(found.from == from && found.until == (until > LOADS ? UINT64_MAX : until));
        }
    }
}
END_TEST

START_TEST(unwind_data_belongs_to_the_next_load_and_moves_with_it) {
    unwinding_info(python_unwind);
    load(1, 0x7f0000001000, 8, "python");
    load(2, 0x2000, 8, "bare");
    unwinding_info(empty_unwind);
    load(3, 0x3000, 8, "stub");
    unwinding_info(node_unwind);
    record(DEBUG_INFO, 3, 4);
    put(0xffffff, 3);
    load(4, 0x4000, 1620, "node");
    move(5, 0x4000, 0x8000, 1620);
    move(6, 0x5555, 0x9000, 8);
    ck_assert_ptr_null(add_dump());
    jit_code_finish(code);

    ck_assert_int_eq(unwind_rule_at(cfi_at(0x7f0000001000, 9), 0x7f0000001005).cfa_offset, 16);
    ck_assert_ptr_null(cfi_at(0x2000, 9));
    ck_assert_ptr_null(cfi_at(0x3000, 9));
    ck_assert_int_eq(unwind_rule_at(cfi_at(0x4000, 4), 0x4000).cfa_base, REGISTER_SP);
    ck_assert_int_eq(unwind_rule_at(cfi_at(0x8000, 5), 0x8004).saved[REGISTER_FP], -16);
    ck_assert_str_eq(name_at(0x4000, 5), "");
    ck_assert_str_eq(name_at(0x8000, 4), "");
    ck_assert_str_eq(name_at(0x8000, 5), "node");
    ck_assert_str_eq(name_at(0x9000, 9), "");
}
END_TEST

START_TEST(jitdumps_merge_by_time) {
    load(20, 0x1000, 8, "later");
    ck_assert_ptr_null(add_dump());
    g_byte_array_set_size(dump, HEADER_SIZE);
    dump->data[MACHINE_OFFSET] = EM_NONE;
    load(10, 0x1000, 8, "earlier");
    ck_assert_ptr_null(add_dump());
    jit_code_finish(code);
    ck_assert_str_eq(name_at(0x1000, 19), "earlier");
    ck_assert_str_eq(name_at(0x1000, UINT64_MAX), "later");
}
END_TEST

START_TEST(a_torn_jitdump_is_not_damaged_but_others_are) {
    unwinding_info(python_unwind);
    load(1, 0x1000, 8, "a");
    for (size_t size = 0; size < dump->len; size++)
        ck_assert_ptr_null(jit_code_add_jitdump(code, dump->data, size));
    load(2, UINT64_MAX - 3, 8, "wraps");
    load(3, 0x2000, 8, "b");
    ck_assert_ptr_nonnull(add_dump());
    g_byte_array_set_size(dump, HEADER_SIZE);
    dump->data[FLAGS_OFFSET] = 1;
    ck_assert_ptr_nonnull(strstr(add_dump(), "cycles"));
    put(0, 8);
    put(0, 8);
    ck_assert_ptr_nonnull(strstr(add_dump(), "impossible size"));
    dump->data[MACHINE_OFFSET] = EM_AARCH64;
    ck_assert_ptr_nonnull(strstr(add_dump(), "machine"));
    dump->data[0] = 0;
    ck_assert_ptr_nonnull(strstr(add_dump(), "not a jitdump"));
    jit_code_finish(code);
    ck_assert_int_eq(jit_code_symbols(code)->len, 2);
}
END_TEST

static const struct {
    uint8_t offset, value;
    const char *name;
} headers[] = {
    {VERSION_OFFSET, 2, "a"}, {VERSION_OFFSET, 3, ""}, {FLAGS_OFFSET, 2, ""}, {FLAGS_OFFSET + 7, 1, ""}};

START_TEST(an_unknown_version_or_flag_gives_no_names) {
    load(1, 0x1000, 8, "a");
    dump->data[headers[_i].offset] = headers[_i].value;
    const char *damage = add_dump();
    ck_assert(*headers[_i].name ? !damage : damage && strstr(damage, "does not know"));
    jit_code_finish(code);
    ck_assert_str_eq(name_at(0x1000, 1), headers[_i].name);
}
END_TEST

START_TEST(random_damage_keeps_lookups_sound) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        unwinding_info(node_unwind);
        load(1, 0x4000, 1620, "a");
        move(2, 0x4000, 0x4100, 1620);
        load(3, 0x4000, 0x200, "b");
        for (int n = 0; n < 3; n++) dump->data[g_rand_int_range(random, 0, dump->len)] = g_rand_int(random);
        add_dump();
        add_map("4000 654 a\n4000 200 b\n4200 8 c\n");
        jit_code_add_perf_map(code, dump->data, dump->len);
        jit_code_finish(code);
        struct jit_lookup found = jit_code_find(code, 0x4180, 2);
        ck_assert(found.from <= 2 && 2 < found.until);
        if (found.symbol) {
            ck_assert(0x4180 - found.symbol->start < found.symbol->size);
            unwind_rule_at(jit_code_cfi(code, found.symbol), 0x4180);
        }
        tear_down();
        set_up();
    }
}
END_TEST

START_TEST(in_a_map_alone_the_last_entry_wins) {
    g_autofree char *long_name = g_strnfill(3 * JIT_MAX_NAME, 'x');
    g_autofree char *long_line = g_strdup_printf("6000 8 %s\n", long_name);
    ck_assert_ptr_null(
        add_map("1000 100 old one\n0x2000 0x10 two\n\na b c\n3000 8 twice\n3000 8 twice\n4000 8 to"));
    ck_assert_ptr_null(add_map("1040 10 new\n5000 0 empty\n"));
    ck_assert_ptr_null(add_map(long_line));
    ck_assert_ptr_nonnull(add_map("nonsense\n"));
    ck_assert_ptr_nonnull(add_map("ffffffffffffffff 8 wraps\n"));
    jit_code_finish(code);
    struct jit_lookup found = jit_code_find(code, 0x1040, 7);
    ck_assert(strcmp(found.symbol->name, "new") == 0 && found.from == 0 && found.until == UINT64_MAX);
    ck_assert_str_eq(name_at(0x1050, 0), "old one");
    ck_assert_str_eq(name_at(0x200f, 0), "two\n\na b c");
    ck_assert_str_eq(name_at(0x2010, 0), "");
    ck_assert_str_eq(name_at(0x4000, 0), "");
    ck_assert_int_eq(strlen(name_at(0x6000, 0)), JIT_MAX_NAME);
    ck_assert_int_eq(jit_code_symbols(code)->len, 5);
}
END_TEST

START_TEST(the_map_supplies_a_lost_tail) {
    load(10, 0x1000, 16, "a");
    load(20, 0x1000, 16, "b");
    load(30, 0x2000, 16, "c");
    add_map("1000 10 a\n1000 10 b\n2000 10 c\n2000 10 c\n3000 10 d\n3000 10 e\n1000 10 a\n");
    add_dump();
    jit_code_finish(code);
    ck_assert_str_eq(name_at(0x1000, 9), "");
    ck_assert_str_eq(name_at(0x1000, 15), "a");
    ck_assert_str_eq(name_at(0x1000, 29), "b");
    ck_assert_str_eq(name_at(0x1000, 30), "a");
    ck_assert_str_eq(name_at(0x3000, 29), "");
    ck_assert_str_eq(name_at(0x3000, 30), "e");
    ck_assert_ptr_eq(jit_code_find(code, 0x2000, 40).symbol, jit_code_symbols(code)->pdata[2]);
}
END_TEST

START_TEST(an_unrelated_map_lies_beneath_the_jitdump) {
    load(10, 0x1000, 16, "dumped");
    add_dump();
    add_map("1000 10 mapped\n2000 10 other\n");
    jit_code_finish(code);
    ck_assert_str_eq(name_at(0x1000, 10), "dumped");
    ck_assert_str_eq(name_at(0x2000, 0), "other");
}
END_TEST

static GBytes *compacted(size_t size) {
    int from = memfd_create("from", 0), to = memfd_create("to", 0);
    ck_assert(write_all(from, dump->data, size) && jit_file_compact(from, true, to));
    GBytes *bytes = jit_file_read_whole((struct jit_file){to, true}, SIZE_MAX);
    close(from);
    close(to);
    return bytes;
}

/* The second is torn. */
START_TEST(a_compact_jitdump_reads_the_same) {
    enum { LOADS = 40000, CODE_BYTES = 200 };
    for (uint64_t i = 0; i < LOADS; i++) {
        unwinding_info(i % 1000 ? empty_unwind : python_unwind);
        record(0, 40 + 2 + CODE_BYTES, i);
        for (int field = 0; field < 5; field++) put(field == 2 ? 0x1000 * (i + 1) : CODE_BYTES, 8);
        put('a' + i % 26, 2);
        for (int byte = 0; byte < CODE_BYTES; byte++) put(i, 1);
    }
    move(LOADS, 0x1000, 0x100, CODE_BYTES);
    load(LOADS, 0x800, 8, "last");
    g_autoptr(GBytes) bytes = compacted(dump->len - _i);
    ck_assert_uint_lt(g_bytes_get_size(bytes), dump->len / 4);
    ck_assert_pstr_eq(jit_code_add_jitdump(code, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)),
                      NULL);
    jit_code_finish(code);
    ck_assert_int_eq(jit_code_lacks_tail(code), _i);
    ck_assert_uint_eq(jit_code_symbols(code)->len, LOADS + 2 - _i);
    ck_assert_str_eq(name_at(0x1000UL * LOADS, LOADS), "l");
    ck_assert_str_eq(name_at(0x100, LOADS), "a");
    ck_assert(cfi_at(0x100, LOADS) && !cfi_at(0x2000, LOADS));
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("jit_code");
    tcase_set_timeout(tests, 120);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, reuse_agrees_with_a_plain_replay, 0, 4);
    tcase_add_test(tests, unwind_data_belongs_to_the_next_load_and_moves_with_it);
    tcase_add_test(tests, jitdumps_merge_by_time);
    tcase_add_loop_test(tests, a_compact_jitdump_reads_the_same, 0, 2);
    tcase_add_test(tests, a_torn_jitdump_is_not_damaged_but_others_are);
    tcase_add_loop_test(tests, an_unknown_version_or_flag_gives_no_names, 0, G_N_ELEMENTS(headers));
    tcase_add_test(tests, random_damage_keeps_lookups_sound);
    tcase_add_test(tests, in_a_map_alone_the_last_entry_wins);
    tcase_add_test(tests, the_map_supplies_a_lost_tail);
    tcase_add_test(tests, an_unrelated_map_lies_beneath_the_jitdump);

    return run_suite("jit_code", tests);
}
