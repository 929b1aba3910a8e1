#include "symbolizer/report/flame_layout.h"
#include "tests/unit/test_report.h"

static void count_script(GMarkupParseContext *context G_GNUC_UNUSED, const char *element, gpointer scripts,
                         GError **error G_GNUC_UNUSED) {
    *(int *)scripts += strcmp(element, "script") == 0;
}

static char *render_svg(enum metric metric) {
    char *svg = render("svg", metric);
    int scripts = 0;
    GMarkupParser parser = {.end_element = count_script};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &scripts, NULL);
    ck_assert(g_markup_parse_context_parse(context, svg, -1, NULL));
    ck_assert(g_markup_parse_context_end_parse(context, NULL));
    ck_assert_int_eq(scripts, result->total[metric] ? 1 : 0);
    assert_safe_for_terminal(svg);
    return svg;
}

/* Checks that each box lies in its parent, after its sibling. Returns the sum of the boxes with no child. */
static uint64_t check_layout(guint max_boxes) {
    g_autoptr(LabelTree) tree = label_tree_new(result, METRIC_PEAK);
    g_autoptr(GArray) array = flame_layout(tree, max_boxes);
    ck_assert_uint_le(array->len, max_boxes);
    const struct flame_box *boxes = (const void *)array->data;
    struct flame_box room[FLAME_MAX_ROWS + 1] = {{.value = result->total[METRIC_PEAK]}};
    uint64_t leaves = 0;
    for (guint i = 0; i < array->len; i++) {
        struct flame_box box = boxes[i];
        ck_assert_uint_lt(box.row, FLAME_MAX_ROWS);
        ck_assert(box.start == room[box.row].start && box.value <= room[box.row].value);
        room[box.row].start += box.value;
        room[box.row].value -= box.value;
        room[box.row + 1] = box;
        if (i + 1 == array->len || boxes[i + 1].row <= box.row) leaves += box.value;
    }
    return leaves;
}

START_TEST(shows_short_captions_and_exact_tooltips) {
    uint32_t script =
        call(0, "load", .file = "/app/a.py", .line = 2, .kind = FRAME_SCRIPT, .language = &python_language);
    charge(call(script, "grow(int)", .owner = OWNER_LIBRARY), METRIC_PEAK, 1234567);
    charge(script, METRIC_ALLOCATIONS, 1);
    g_autofree char *svg = render_svg(METRIC_PEAK);
    assert_has(svg, "<title>grow(int)\n1,234,567 bytes (1.2 MiB, 100.0%)</title>");
    assert_has(svg, ">grow</text>");
    assert_has(svg, ">load (a.py:2)</text>");
    assert_has(svg, ">your Python</text>");
    assert_lacks(svg, ">your JS</text>");
    g_autofree char *counts = render_svg(METRIC_ALLOCATIONS);
    assert_has(counts, "<title>load (/app/a.py:2)\n1 allocation (100.0%)</title>");
}
END_TEST

START_TEST(keeps_names_as_text) {
    make_hostile();
    g_autofree char *svg = render_svg(METRIC_PEAK);
    assert_has(svg, "Warning: &lt;/script&gt;]]&gt;&quot;&apos;&amp;;\\x0a\\x1b[2J");
    assert_has(svg, "and 2 more");
}
END_TEST

START_TEST(says_when_it_is_empty_or_estimated) {
    result->sample_bytes = 4096;
    g_autofree char *svg = render_svg(METRIC_LEAKED);
    assert_has(svg, "Nothing to draw: --metric leaked");
    assert_has(svg, "Figures are estimates");
}
END_TEST

START_TEST(merges_thin_calls_exactly) {
    g_autofree char *padding = g_strnfill(400, '<');
    uint32_t parent = call(0, "main");
    for (int i = 1; i <= 30000; i++) {
        g_autofree char *name = g_strdup_printf("f%d%s", i, padding);
        charge(call(parent, name, .kind = FRAME_SCRIPT, .language = &js_language), METRIC_PEAK,
               1 + 1000000 / i);
    }
    ck_assert_uint_eq(check_layout(1000), result->total[METRIC_PEAK]);
    g_autofree char *svg = render_svg(METRIC_PEAK);
    ck_assert_uint_lt(strlen(svg), 5000000);
    assert_has(svg, "smaller calls]");
    assert_has(svg, "\n1,000,001 bytes");
}
END_TEST

START_TEST(keeps_both_ends_of_a_deep_stack) {
    uint32_t frame = add_frame((struct frame){.name = "recurse"}), node = 0;
    for (int i = 0; i < 100000; i++) node = add_node(node, frame);
    charge(call(node, "leaf"), METRIC_PEAK, 3);
    ck_assert_uint_eq(check_layout(1000), 3);
    g_autofree char *svg = render_svg(METRIC_PEAK);
    assert_has(svg, ">[99,960 more frames]<");
    assert_has(svg, ">leaf<");
}
END_TEST

START_TEST(cuts_a_deep_stack_that_branches) {
    uint32_t frame = add_frame((struct frame){.name = "recurse"}),
             leaf = add_frame((struct frame){.name = "leaf"});
    for (uint32_t i = 0, node = 0; i < 100000; i++)
        charge(add_node(node = add_node(node, frame), leaf), METRIC_PEAK, 1);
    ck_assert_uint_eq(check_layout(5000), 100000);
    ck_assert_uint_eq(check_layout(FLAME_MAX_ROWS), 100000);
    g_autofree char *svg = render_svg(METRIC_PEAK);
    assert_has(svg, ">[deeper frames]<");
}
END_TEST

int main(void) {
    const TTest *tests[] = {shows_short_captions_and_exact_tooltips,
                            keeps_names_as_text,
                            says_when_it_is_empty_or_estimated,
                            merges_thin_calls_exactly,
                            keeps_both_ends_of_a_deep_stack,
                            cuts_a_deep_stack_that_branches,
                            NULL};
    return run_tests("report_svg", tests);
}
