#include "symbolizer/analysis/history_builder.h"
#include "tests/unit/made_run.h"

enum { STEP = 1000, END = HISTORY_STEPS * STEP };

static const struct {
    uint64_t held_from, began;
    int steps;
} exits[] = {
    {0, END - 10 * STEP, 10},
    {END - 30 * STEP, END - 10 * STEP, 30},
    /* A runtime can date the exit back, to before the wait. */
    {END - 5 * STEP, END - 10 * STEP, 10},
};

START_TEST(the_wait_for_the_collector_belongs_to_the_tear_down) {
    struct made_run *made = made_run_new();
    made_metadata(made, (struct metadata){METADATA_PROCESS, 1, 1, .start = {.pid = 7}});
    made_metadata(made,
                  (struct metadata){METADATA_EXIT_BEGUN, 1, exits[_i].began, .exit = {exits[_i].held_from}});
    made_metadata(made, (struct metadata){METADATA_EXIT, 1, .ticks = END});
    struct profile *profile = made_run_open(made);
    struct history_builder *history = history_builder_new(profile, 0, END - 1);
    struct result *result = result_new();
    history_builder_finish(history, 0, result);

    ck_assert_uint_eq(result->history->step_ns, STEP);
    ck_assert_int_eq(result->history->tear_down_steps, exits[_i].steps);
    result_free(result);
    history_builder_free(history);
    profile_free(profile);
    made_run_free(made);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("history builder");
    tcase_add_loop_test(tests, the_wait_for_the_collector_belongs_to_the_tear_down, 0, G_N_ELEMENTS(exits));
    return run_suite("history builder", tests);
}
