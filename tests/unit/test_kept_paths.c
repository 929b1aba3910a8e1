/* From a scan's steps to the path that a report shows. */
#include "symbolizer/analysis/charge.h"
#include "symbolizer/analysis/kept_paths.h"
#include "symbolizer/report/retainers.h"
#include "tests/unit/test_report.h"

static GArray *steps;
static GPtrArray *labels;

static uint32_t label(const char *text) {
    if (text) g_ptr_array_add(labels, (char *)text);
    return text ? labels->len - 1 : 0;
}

/* With bytes, it is an object of the one site. */
static uint32_t step(uint32_t parent, const char *edge, const char *type, uint64_t bytes) {
    if (!steps) {
        steps = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct joined_step)), 1);
        g_ptr_array_set_size(labels = g_ptr_array_new(), 1);
        charge(call(0, "make"), METRIC_PEAK, 100);
    }
    struct joined_step joined = {parent, label(edge), label(type), bytes ? 0 : NO_SITE,
                                 bytes,  STEP_OBJECT, false};
    return g_array_append_val(steps, joined)->len - 1;
}

static void assert_path(const char *expected) {
    struct kept_paths *paths = kept_paths_new(result);
    kept_paths_add(paths, steps, labels);
    kept_paths_finish(paths, NULL);
    g_clear_pointer(&steps, g_array_unref);
    g_ptr_array_unref(labels);
    g_autoptr(KeptBy) kept = kept_by_find(result, (struct frame *)result->frames->data, METRIC_PEAK, 100);
    g_autofree char *text = kept ? kept_by_text(kept) : NULL;
    ck_assert_pstr_eq(text, expected);
}

START_TEST(a_named_object_shows_its_type_only_on_the_way_through) {
    uint32_t table = step(step(0, "cache", "Map", 0), NULL, NULL, 0);
    step(step(step(table, NULL, "closure f", 0), "rows", "Array", 10), NULL, NULL, 90);
    assert_path("cache → Map → closure f → rows");
}
END_TEST

START_TEST(a_chain_of_two_kinds_is_shown_once) {
    uint32_t at = step(0, "head", NULL, 0);
    for (int i = 0; i < 100; i++) {
        at = step(at, "entry", "Entry", 0);
        step(at, "load", NULL, 1);
        at = step(at, "rest", "Rest", 0);
    }
    assert_path("head → entry → Entry → load");
}
END_TEST

START_TEST(the_path_goes_as_far_as_most_bytes_do) {
    uint32_t app = step(0, "app", NULL, 0), cache = step(app, "cache", NULL, 0);
    step(app, "log", NULL, 20);
    step(cache, "a", NULL, 30);
    step(cache, "b", NULL, 30);
    step(0, "other", NULL, 20);
    assert_path("app → cache  (60.0%)");
    g_autoptr(GArray) roots = heavy_roots(result, 5);
    const struct heavy_root *first = (struct heavy_root *)roots->data;
    ck_assert(roots->len == 2 && first->bytes == 80 && first->site_count == 1 && first->sites->bytes == 80);
}
END_TEST

START_TEST(a_remnant_does_not_speak_for_a_site) {
    step(0, "remnant", NULL, 9);
    assert_path(NULL);
}
END_TEST

START_TEST(names_stay_text) {
    step(0, HOSTILE, NULL, 100);
    assert_path(HOSTILE);
    result->retention.is_scanned = result->retention.has_lost = true;
    g_autofree char *text = render("text", METRIC_PEAK), *json = render("json", METRIC_PEAK);
    g_autofree char *page = render("html", METRIC_PEAK);
    assert_has(text, "kept by    </script>");
    assert_safe_for_terminal(text);
    assert_safe_for_terminal(json);
    assert_lacks(page, "</script>]]>");
}
END_TEST

int main(void) {
    return run_tests(
        "kept paths",
        (const TTest *[]){a_named_object_shows_its_type_only_on_the_way_through,
                          a_chain_of_two_kinds_is_shown_once, the_path_goes_as_far_as_most_bytes_do,
                          a_remnant_does_not_speak_for_a_site, names_stay_text, NULL});
}
