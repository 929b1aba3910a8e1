#include "tests/unit/test_report.h"

START_TEST(merges_equal_labels_and_omits_zeros) {
    uint32_t first = call(0, "main", .line = 1), second = call(0, "main", .line = 2);
    charge(call(first, "f"), METRIC_PEAK, 1);
    charge(call(second, "f"), METRIC_PEAK, 2);
    charge(call(call(second, "g"), "f"), METRIC_PEAK, 8);
    charge(call(second, "freed"), METRIC_ALLOCATED, 9);
    charge(0, METRIC_PEAK, 4);
    g_autofree char *text = render("folded", METRIC_PEAK);
    ck_assert_str_eq(text, "[no stack] 4\nmain;f 3\nmain;g;f 8\n");
}
END_TEST

START_TEST(sorts_whole_lines) {
    uint32_t f = call(0, "f");
    charge(call(0, "fa"), METRIC_PEAK, 1);
    charge(call(f, "g"), METRIC_PEAK, 1);
    charge(call(0, "f2"), METRIC_PEAK, 1);
    charge(f, METRIC_PEAK, 1);
    charge(call(0, "f", .file = "a.js", .line = 3, .kind = FRAME_SCRIPT, .language = &js_language),
           METRIC_PEAK, 1);
    g_autofree char *text = render("folded", METRIC_PEAK);
    ck_assert_str_eq(text, "f (a.js:3) 1\nf 1\nf2 1\nf;g 1\nfa 1\n");
}
END_TEST

START_TEST(keeps_a_name_in_one_frame) {
    charge(call(0, "a;b\n\xff(int)"), METRIC_PEAK, 1);
    charge(call(0, "a:b\n\xff(int)"), METRIC_PEAK, 2);
    charge(call(0, ""), METRIC_PEAK, 5);
    g_autofree char *text = render("folded", METRIC_PEAK);
    ck_assert_str_eq(text, "[unnamed] 5\na:b\\x0a\\xff(int) 3\n");
}
END_TEST

START_TEST(writes_a_very_deep_stack) {
    uint32_t frame = add_frame((struct frame){.name = "f"}), node = 0;
    for (int i = 0; i < 100000; i++) node = add_node(node, frame);
    charge(node, METRIC_PEAK, 3);
    g_autofree char *text = render("folded", METRIC_PEAK);
    ck_assert_uint_eq(strlen(text), 2 * 100000 + 2);
    ck_assert(g_str_has_suffix(text, ";f;f 3\n"));
}
END_TEST

START_TEST(writes_nothing_for_nothing) {
    g_autofree char *text = render("folded", METRIC_PEAK);
    ck_assert_str_eq(text, "");
}
END_TEST

int main(void) {
    const TTest *tests[] = {merges_equal_labels_and_omits_zeros, sorts_whole_lines,
                            keeps_a_name_in_one_frame,           writes_a_very_deep_stack,
                            writes_nothing_for_nothing,          NULL};
    return run_tests("report_folded", tests);
}
