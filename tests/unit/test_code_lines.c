/* From a table of lines to the places of a frame. */
#include <elf.h>

#include "common/events.h"
#include "common/runtimes/node/line_table.h"
#include "symbolizer/runtimes/node/code_lines.h"
#include "tests/unit/suite.h"

enum { OUTER = 0x1000, INNER = 0x2000, SIZE = 200, LOADED_NS = 5, RECORDED_NS = 6 };

#define ROW(kind, value) ((uint64_t)(value) << LINE_ROW_BITS | LINE_ROW_##kind)

/* `outer` runs line 10, then `inner`'s line 3 from its line 11, then line 12. Offset 100 on is out of line.
 */
static void add_table(struct code_lines *lines, bool is_whole, enum line_rule rule) {
    const uint64_t rows[][4] = {
        {ROW(INLINED, INNER), zigzag(11), 1, 0},     {ROW(PLACE, 10), zigzag(-1), 1, 0},
        {ROW(PLACE, 10), zigzag(-7), 1, 1},          {ROW(PLACE, 10), zigzag(9), 1, 0},
        {ROW(DETOUR, 100), 20, 15, ROW(RULE, rule)},
    };
    for (size_t piece = 0; piece < G_N_ELEMENTS(rows); piece++) {
        uint8_t bytes[40], *end = bytes;
        for (size_t i = 0; i < 4; i++) end = put_varint(end, rows[piece][i]);
        struct metadata metadata = {.text = {(char *)bytes, (size_t)(end - bytes)},
                                    .lines = {OUTER, RECORDED_NS, piece, piece + 1 == G_N_ELEMENTS(rows)}};
        if (is_whole || piece != 2) code_lines_add(lines, &metadata);
    }
}

#define NO_RULE ((enum line_rule)(LINE_RULE_DETOURS_LEAD + 1))

static const struct {
    bool is_whole;
    enum line_rule rule;
    uint32_t offset, position;
    const char *expected;
} cases[] = {
    {true, NO_RULE, 9, 0, "outer:0 "},
    {true, NO_RULE, 19, 0, "outer:10 "},
    {true, NO_RULE, 20, 0, "outer:11 inner:3 "},
    {true, NO_RULE, 110, 0, "outer:10 "},
    {true, NO_RULE, 120, 0, "outer:12 "},
    {true, LINE_RULE_DETOURS_LEAD, 110, 0, "outer:11 inner:3 "},
    {true, LINE_RULE_INTERPRETED, 10, 30, "outer:12 "},
    {true, LINE_RULE_INTERPRETED, 10, 0, "outer:0 "},
    {false, NO_RULE, 19, 0, "outer:0 "},
};

START_TEST(a_frame_has_its_places) {
    struct jit_code *code = jit_code_new(EM_X86_64);
    jit_code_add_load(code, (struct jit_symbol){OUTER, SIZE, "outer", NULL}, LOADED_NS);
    jit_code_add_load(code, (struct jit_symbol){INNER, SIZE, "inner", NULL}, LOADED_NS);
    jit_code_finish(code);
    struct code_lines *lines = code_lines_new();
    code_lines_begin(lines, code);
    add_table(lines, cases[_i].is_whole, cases[_i].rule);

    g_autoptr(GArray) places = code_lines_find(lines, jit_code_find(code, OUTER, RECORDED_NS).symbol,
                                               OUTER + cases[_i].offset, cases[_i].position);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < places->len; i++) {
        const struct running_place *place = &g_array_index(places, struct running_place, i);
        g_string_append_printf(text, "%s:%u ", place->function->name, place->line);
    }
    ck_assert_str_eq(text->str, cases[_i].expected);
    code_lines_free(lines);
    jit_code_free(code);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("places");
    tcase_add_loop_test(tests, a_frame_has_its_places, 0, G_N_ELEMENTS(cases));
    return run_suite("code_lines", tests);
}
