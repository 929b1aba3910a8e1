#include <glib/gstdio.h>

#include "symbolizer/analysis/wrappers.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/resident_notes.h"
#include "symbolizer/report/text_layout.h"
#include "symbolizer/report/top_sites.h"
#include "tests/unit/test_report.h"

static void assert_only_site(uint32_t node, const char *name, const char *allocator) {
    g_array_set_size(result->sites, 0);
    charge(node, METRIC_PEAK, 1);
    wrappers_mark(result, NULL);
    blame_nodes(result);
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

START_TEST(charges_nothing_inside_an_allocator) {
    uint32_t inside = call(call(call(0, "mine"), "je_malloc"), "arena_refill");
    assert_only_site(inside, "mine", NULL);
}
END_TEST

START_TEST(names_the_users_frame_above_a_library) {
    uint32_t mine = call(call(0, "main"), "load", .file = "main.c", .line = 9);
    uint32_t library = call(mine, "parse", .file = "/app/node_modules/csv/index.js", .line = 5,
                            .kind = FRAME_SCRIPT, .language = &js_language, .owner = OWNER_LIBRARY);
    charge(library, METRIC_PEAK, 100);
    g_autofree char *text = render("text", METRIC_PEAK);
    assert_has(text, "  at         parse (csv/index.js:5)\n  your code  load (main.c:9)\n");
    assert_has(text, "parse (csv/index.js:5)\n                       from load (main.c:9)\n");
}
END_TEST

START_TEST(follows_the_callers_that_have_most) {
    uint32_t site = add_frame((struct frame){.name = "site"}),
             often = add_frame((struct frame){.name = "often"});
    charge(add_node(call(0, "once"), site), METRIC_PEAK, 5);
    charge(add_node(add_node(call(0, "left"), often), site), METRIC_PEAK, 3);
    charge(add_node(add_node(call(0, "right"), often), site), METRIC_PEAK, 4);
    g_autofree char *text = render("text", METRIC_PEAK);
    assert_has(text, "  called by  often\n             right\n");
}
END_TEST

START_TEST(a_run_without_stacks_has_the_same_answer_in_ram) {
    result->resident.is_measured = true;
    charge(0, METRIC_PEAK, 64 << 20);
    charge(0, METRIC_RESIDENT, 64 << 20);
    blame_nodes(result);
    struct report_options options = {.metric = METRIC_PEAK, .may_switch = true};
    g_autofree char *reason = NULL;
    ck_assert_int_eq(leading_metric(result, &options, &reason), METRIC_PEAK);
}
END_TEST

START_TEST(the_page_indents_a_tab_by_four) {
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp("source-XXXXXX.c", &path, NULL), NULL);
    ck_assert(g_file_set_contents(path, "{\n\tp =\tmalloc(1);\n}\n", -1, NULL));
    add_process(1, "app", 1);
    g_array_append_vals(result->threads, &(struct result_thread){.tid = 1, .name = "app"}, 1);
    charge(call(0, "make", .file = path, .line = 2), METRIC_PEAK, 1);
    g_autofree char *text = render("text", METRIC_PEAK), *page = render("html", METRIC_PEAK);
    g_unlink(path);
    assert_has(text, " p = malloc(1);\n");
    ck_assert(strstr(page, "\"    p =    malloc(1);\""));
}
END_TEST

START_TEST(fits_long_places_and_sentences) {
    g_autoptr(GString) text = g_string_new(NULL);
    struct screen screen = {text, false};
    g_autofree char *indent = g_strnfill(50, ' ');
    screen_place(&screen, indent, STYLE_PLACE,
                 &(struct frame){.name = "make", .file = "one/two/three/four/file.c", .line = 12});
    screen_place(&screen, indent, STYLE_PLACE,
                 &(struct frame){.name = "a_name_that_is_far_too_long", .file = "one/file.c", .line = 12});
    screen_paragraph(&screen, indent, STYLE_PLAIN, "the sentence has to end in 1.5 MiB of it");
    g_string_replace(text, indent, "", 0);
    ck_assert_str_eq(text->str,
                     "make (.../four/file.c:12)\na_name_that_is_... (file.c:12)\n"
                     "the sentence has to end in\n1.5 MiB of it\n");
}
END_TEST

START_TEST(keeps_the_largest_sites_in_order) {
    static const uint64_t values[] = {3, 9, 1, 7, 8, 2};
    for (uint32_t i = 0; i < G_N_ELEMENTS(values); i++)
        charge(call(0, "f", .line = i), METRIC_PEAK, values[i]);
    blame_nodes(result);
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
    result->quality = (struct quality){1900, 100, 10, 0, 0, 0};
    for (int i = 1; i <= 2; i++) {
        uint32_t grow = call(call(0, "main"), "grow", .file = "app.js", .line = 4, .kind = FRAME_SCRIPT,
                             .language = &js_language);
        charge(call(grow, i == 1 ? "small" : "large(int)"), METRIC_PEAK, i == 1 ? 1024 : 3072);
    }
    uint32_t lose = call(0, "lose", .module = "addon.node");
    charge(lose, METRIC_LEAKED, 1000);
    charge(lose, METRIC_ALLOCATED, 8192);
    charge(lose, METRIC_ALLOCATIONS, 2000);
    charge(lose, METRIC_TEMPORARY, 500);
    g_autofree char *text = render("text", METRIC_PEAK);
    ck_assert_str_eq(text,
                     "grow holds 4.0 KiB, 100.0% of the peak.\n"
                     "  at         grow (app.js:4)\n"
                     "  called by  main\n\n"
                     "Command      node app.js\n"
                     "Duration     2.50 s (run r1)\n"
                     "Peak         4.0 KiB (heap 3.0 KiB, mapped 1.0 KiB); RSS 5.0 MiB\n"
                     "Leaked       1000 B\n"
                     "Allocated    8.0 KiB in 2,000 allocations, 25.0% of them temporary\n\n"
                     "Peak memory: top sites\n"
                     "     4.0 KiB  100.0%  grow (app.js:4)\n"
                     "                       3.0 KiB via large\n\n"
                     "Leaked memory: top sites\n"
                     "      1000 B  100.0%  lose (addon.node)\n\n"
                     "To see the stacks, the source and the history:\n"
                     "  memtrack-symbolize profile -o report.html\n\n"
                     "5.0% of the stacks are truncated.\n");
}
END_TEST

START_TEST(lists_the_largest_processes) {
    for (uint32_t i = 1; i <= 7; i++) add_process(100 + i, "worker", i);
    g_autofree char *text = render("text", METRIC_PEAK);
    assert_has(text, "lists them all\n         7 B      107 worker");
    assert_lacks(text, "102");
    assert_has(text, "Processes: 7, by peak");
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
                            charges_nothing_inside_an_allocator,
                            names_the_users_frame_above_a_library,
                            follows_the_callers_that_have_most,
                            a_run_without_stacks_has_the_same_answer_in_ram,
                            the_page_indents_a_tab_by_four,
                            fits_long_places_and_sentences,
                            keeps_the_largest_sites_in_order,
                            summarises_a_run,
                            lists_the_largest_processes,
                            labels_estimates,
                            keeps_names_from_the_terminal,
                            rounds_figures_honestly,
                            NULL};
    return run_tests("report_text", tests);
}
