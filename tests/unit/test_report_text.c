#include "symbolizer/report/display.h"
#include "symbolizer/report/top_sites.h"
#include "tests/unit/test_report.h"

static void assert_only_site(uint32_t node, const char *name, const char *allocator) {
    g_array_set_size(result->sites, 0);
    charge(node, METRIC_PEAK, 1);
    g_autoptr(GArray) sites = top_sites(result, METRIC_PEAK, 5);
    ck_assert_uint_eq(sites->len, 1);
    const struct top_site *site = &g_array_index(sites, struct top_site, 0);
    ck_assert_str_eq(site->frame->name, name);
    ck_assert_pstr_eq(site->allocator ? site->allocator->name : NULL, allocator);
}

START_TEST(charges_the_frame_closest_to_the_user) {
    assert_only_site(0, "[no stack]", NULL);
    uint32_t node = call(0, "[truncated]", .kind = FRAME_MARKER);
    assert_only_site(node, "[truncated]", NULL);
    assert_only_site(node = call(node, "start", .owner = OWNER_RUNTIME), "start", NULL);
    assert_only_site(node = call(node, "library", .owner = OWNER_LIBRARY), "library", NULL);
    assert_only_site(node = call(node, "qsort", .owner = OWNER_RUNTIME), "library", "qsort");
    assert_only_site(node = call(node, "mine"), "mine", NULL);
    assert_only_site(call(node, "operator new(unsigned long)"), "mine", NULL);
    assert_only_site(
        node = call(node, "load", .kind = FRAME_SCRIPT, .language = &js_language, .owner = OWNER_RUNTIME),
        "load", NULL);
    assert_only_site(node = call(node, "handler", .kind = FRAME_SCRIPT, .language = &js_language), "handler",
                     NULL);
    assert_only_site(node = call(node, "addon"), "handler", "addon");
    assert_only_site(
        node = call(node, "alloc", .kind = FRAME_SCRIPT, .language = &js_language, .owner = OWNER_RUNTIME),
        "handler", NULL);
    node = call(node, "NewBackingStore", .owner = OWNER_RUNTIME);
    assert_only_site(call(node, "operator new[](unsigned long)"), "handler", "NewBackingStore");
}
END_TEST

START_TEST(keeps_the_largest_sites_in_order) {
    static const uint64_t values[] = {3, 9, 1, 7, 8, 2};
    for (uint32_t i = 0; i < G_N_ELEMENTS(values); i++)
        charge(call(0, "f", .line = i), METRIC_PEAK, values[i]);
    g_autoptr(GArray) sites = top_sites(result, METRIC_PEAK, 3);
    ck_assert_uint_eq(sites->len, 3);
    for (guint i = 0; i < 3; i++) ck_assert_uint_eq(g_array_index(sites, struct top_site, i).value, 9 - i);
}
END_TEST

START_TEST(summarises_a_run) {
    result->command = "node app.js";
    result->run_id = "r1";
    result->duration_ns = 2500000000;
    result->peak_of[MEMORY_HEAP] = 3072;
    result->peak_of[MEMORY_MAPPED] = 1024;
    result->peak_rss = 5 << 20;
    result->quality = (struct quality){1999, 1, 10, 0, 0, 0};
    for (int i = 1; i <= 2; i++) {
        uint32_t grow = call(call(0, "main"), "grow", .file = "app.js", .line = 4, .kind = FRAME_SCRIPT,
                             .language = &js_language);
        charge(call(grow, i == 1 ? "small" : "large(int)"), METRIC_PEAK, i == 1 ? 1024 : 3072);
    }
    uint32_t lose = call(0, "lose", .module = "addon.node");
    charge(lose, METRIC_LEAKED, 100);
    charge(lose, METRIC_ALLOCATED, 8192);
    charge(lose, METRIC_ALLOCATIONS, 2000);
    charge(lose, METRIC_TEMPORARY, 500);
    g_autofree char *text = render("text", METRIC_PEAK);
    ck_assert_str_eq(text,
                     "Command      node app.js\n"
                     "Duration     2.50 s (run r1)\n\n"
                     "Peak         4.0 KiB (heap 3.0 KiB, mapped 1.0 KiB); peak RSS 5.0 MiB\n"
                     "Leaked       100 B\n"
                     "Allocated    8.0 KiB\n"
                     "Allocations  2,000\n"
                     "Temporary    500 (25.0% of allocations)\n\n"
                     "Peak memory: top sites\n"
                     "      4.0 KiB  100.0%  grow (app.js:4)\n"
                     "                         3.0 KiB via large\n\n"
                     "Leaked memory: top sites\n"
                     "        100 B  100.0%  lose (addon.node)\n\n"
                     "Stacks       99.9% complete (1 of 2,000 truncated)\n"
                     "Frames       100.0% named\n"
                     "Events lost  0\n");
}
END_TEST

START_TEST(lists_the_largest_processes) {
    for (uint32_t i = 1; i <= 7; i++) add_process(100 + i, "worker", i);
    g_autofree char *text = render("text", METRIC_PEAK);
    assert_has(text, "command\n       107 ");
    assert_lacks(text, "102");
    assert_has(text, "and 2 more");
}
END_TEST

START_TEST(labels_estimates) {
    result->sample_bytes = 65536;
    g_autofree char *text = render("text", METRIC_PEAK);
    assert_has(text, "estimates, from about one sample in every 64.0 KiB");
    assert_has(text, "Peak memory: none");
}
END_TEST

START_TEST(keeps_names_from_the_terminal) {
    make_hostile();
    g_autofree char *text = render("text", METRIC_PEAK);
    assert_safe_for_terminal(text);

    g_autofree char *warnings = NULL;
    size_t size;
    FILE *out = open_memstream(&warnings, &size);
    report_warnings(result, out);
    fclose(out);
    ck_assert(
        g_str_has_prefix(warnings, "warning: </script>]]>\"'&;\\x0a\\x1b[2J\\u009b\\xff\\u202eé\nwarning"));
}
END_TEST

START_TEST(rounds_figures_honestly) {
    const struct {
        struct figure figure;
        const char *expected;
    } cases[] = {
        {display_bytes(1023), "1023 B"},         {display_bytes((1 << 20) - 1), "1.0 MiB"},
        {display_bytes(UINT64_MAX), "16.0 EiB"}, {display_count(UINT64_MAX), "18,446,744,073,709,551,615"},
        {display_percent(1, 100000), "<0.1%"},   {display_percent(99999, 100000), "99.9%"},
        {display_percent(0, 0), "0.0%"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ck_assert_str_eq(cases[i].figure.text, cases[i].expected);
}
END_TEST

int main(void) {
    const TTest *tests[] = {charges_the_frame_closest_to_the_user,
                            keeps_the_largest_sites_in_order,
                            summarises_a_run,
                            lists_the_largest_processes,
                            labels_estimates,
                            keeps_names_from_the_terminal,
                            rounds_figures_honestly,
                            NULL};
    return run_tests("report_text", tests);
}
