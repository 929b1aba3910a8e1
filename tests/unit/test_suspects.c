#include "symbolizer/report/suspects.h"
#include "tests/unit/test_report.h"

/* By 100 kB in each step. */
static void grow_first_site(void) {
    result->history = g_new(struct history, 1);
    *result->history = (struct history){.step_ns = 1000,
                                        .details = g_array_new(FALSE, TRUE, sizeof(struct site_details)),
                                        .cohorts = g_array_new(FALSE, TRUE, sizeof(struct cohort)),
                                        .regions = g_array_new(FALSE, TRUE, sizeof(struct marked_region))};
    for (int step = 0; step < HISTORY_STEPS; step++) {
        struct cohort cohort = {.bytes = 100000, .born = (uint8_t)step, .died = HISTORY_STEPS};
        g_array_append_val(result->history->cohorts, cohort);
    }
}

/* A script that calls two native functions, under which memory grows. */
static GArray *suspects_under(const char *outer, const char *inner) {
    uint32_t node =
        call(0, "render", .file = "a.js", .line = 2, .kind = FRAME_SCRIPT, .language = &js_language);
    node = call(call(node, outer, .owner = OWNER_RUNTIME), inner, .owner = OWNER_RUNTIME);
    charge(node, METRIC_PEAK, 10000000);
    result->object_sample_bytes = 128 << 10;
    grow_first_site();
    blame_nodes(result);
    return leak_suspects(result, 5, NULL);
}

START_TEST(a_script_is_suspected_of_the_blocks_that_it_asks_for) {
    g_autoptr(GArray) suspects =
        suspects_under("v8::internal::Heap::AllocateExternalBackingStore()", "calloc");
    ck_assert_uint_eq(suspects->len, 1);
    ck_assert_str_eq(g_array_index(suspects, struct suspect, 0).frame->name, "render");
    ck_assert_uint_eq(g_array_index(suspects, struct suspect, 0).growth, 10000000);
}
END_TEST

START_TEST(but_not_of_what_describes_a_new_page_of_the_heap) {
    g_autoptr(GArray) suspects = suspects_under("v8::internal::MemoryAllocator::AllocatePage()", "calloc");
    ck_assert_uint_eq(suspects->len, 0);
}
END_TEST

START_TEST(nor_of_what_a_collection_needs) {
    g_autoptr(GArray) suspects =
        suspects_under("v8::internal::Heap::CollectGarbage()", "v8::internal::Scavenger::ScavengePage()");
    ck_assert_uint_eq(suspects->len, 0);
}
END_TEST

START_TEST(each_list_names_the_caller_of_its_own_figure) {
    uint32_t library = add_frame((struct frame){
        .name = "parse", .kind = FRAME_SCRIPT, .language = &js_language, .owner = OWNER_LIBRARY});
    charge(add_node(call(0, "grows"), library), METRIC_PEAK, 10000000);
    charge(add_node(call(0, "fills"), library), METRIC_PEAK, 20000000);
    charge(add_node(call(0, "churns"), library), METRIC_ALLOCATIONS, 10);
    charge(call(0, "busiest"), METRIC_ALLOCATIONS, 20);
    grow_first_site();
    g_autofree char *text = render("text", METRIC_ALLOCATIONS);
    assert_has(text, "/s  parse\n                       from grows\n");
    assert_has(text, "%  parse\n                       from churns\n");
}
END_TEST

int main(void) {
    return run_tests("suspects", (const TTest *[]){a_script_is_suspected_of_the_blocks_that_it_asks_for,
                                                   but_not_of_what_describes_a_new_page_of_the_heap,
                                                   nor_of_what_a_collection_needs,
                                                   each_list_names_the_caller_of_its_own_figure, NULL});
}
