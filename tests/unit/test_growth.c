/* The verdict on each shape of growth, exact and sampled. */
#include <math.h>

#include "symbolizer/report/growth.h"
#include "tests/unit/suite.h"

enum { MIB = 1 << 20, INTERVAL = 512 << 10, RUNS = 1000, END = HISTORY_STEPS };

static GArray *parts;

static void start(void) {
    parts = parts ? g_array_set_size(parts, 0) : g_array_new(FALSE, FALSE, sizeof(struct growth_part));
}

static void add(uint64_t bytes, uint64_t sample_bytes, int born, int died) {
    g_array_append_vals(parts, (&(struct growth_part){bytes, sample_bytes, born, MIN(died, END)}), 1);
}

static struct growth judge(void) {
    return growth_judge((const struct growth_part *)parts->data, parts->len, 0);
}

/* The samples of so many bytes that are allocated evenly in each step, and live for `lifetime` steps. */
static void add_sampled(GRand *random, double bytes_in_a_step, int lifetime) {
    for (double step = 0; (step -= log(g_rand_double(random)) * INTERVAL / bytes_in_a_step) < END;)
        add(INTERVAL, INTERVAL, (int)step, (int)step + lifetime);
}

START_TEST(even_steps_are_growth_from_four_on) {
    start();
    for (int i = 0; i < _i; i++) add(MIB, 0, (2 * i + 1) * END / (2 * _i), END);
    ck_assert_int_eq(judge().verdict, _i == 1 ? GROWTH_NONE : _i < 4 ? GROWTH_FEW_STEPS : GROWTH_STEADY);
    if (_i > 1) ck_assert_double_eq_tol((double)judge().bytes, (double)_i * MIB, 0.04 * _i * MIB);
}
END_TEST

START_TEST(a_leak_that_a_clean_exit_frees_is_growth) {
    start();
    for (int step = 5; step < 85; step++) add(MIB, 0, step, 90);
    ck_assert_int_eq(judge().verdict, GROWTH_STEADY);
}
END_TEST

START_TEST(a_long_tear_down_does_not_hide_a_leak) {
    start();
    for (int step = 0; step < 50; step++) add(MIB, 0, step, 51 + step / 2);
    ck_assert_int_eq(judge().verdict, GROWTH_NONE);
    ck_assert_int_eq(growth_judge((const struct growth_part *)parts->data, parts->len, 50).verdict,
                     GROWTH_STEADY);
}
END_TEST

START_TEST(a_slow_start_does_not_hide_a_leak) {
    start();
    add(MIB, 0, 10, END);
    for (int step = 60; step < END; step++) add(MIB, 0, step, END);
    ck_assert_int_eq(judge().verdict, GROWTH_STEADY);
}
END_TEST

START_TEST(a_stall_does_not_hide_a_leak_but_two_phases_are_no_growth) {
    int rest = _i ? 60 : 33;
    start();
    for (int step = 0; step < END; step++)
        if (step < 20 || step >= 20 + rest) add(MIB, 0, step, END);
    ck_assert_int_eq(judge().verdict, _i ? GROWTH_FEW_STEPS : GROWTH_STEADY);
}
END_TEST

START_TEST(what_levels_off_doubles_or_is_collected_is_none) {
    start();
    for (int step = 0; step < END; step++) add(MIB, 0, step, step + 40);
    add(1000, 0, 95, END);
    ck_assert_int_eq(judge().verdict, GROWTH_NONE);

    start();
    for (int step = 1; step < END; step *= 2) add((uint64_t)step * MIB, 0, step * 3 / 2, step * 3);
    ck_assert_int_eq(judge().verdict, GROWTH_NONE);

    start();
    for (int step = 0; step < END; step++) add(MIB + step, 0, step, (step / 25 + 1) * 25);
    ck_assert_int_eq(judge().verdict, GROWTH_NONE);
}
END_TEST

static int suspects_in_runs(double bytes_in_a_step, int lifetime) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int suspects = 0;
    for (int run = 0; run < RUNS; run++) {
        start();
        add_sampled(random, bytes_in_a_step, lifetime);
        suspects += judge().verdict == GROWTH_STEADY;
    }
    return suspects;
}

START_TEST(a_sampled_leak_is_found) {
    ck_assert_int_gt(suspects_in_runs(5e6 / END, END), RUNS * 75 / 100);
    ck_assert_int_gt(suspects_in_runs(10e6 / END, END), RUNS * 95 / 100);
    ck_assert_int_gt(suspects_in_runs(30e6 / END, END), RUNS * 99 / 100);
}
END_TEST

START_TEST(a_sampled_cache_or_churn_is_no_suspect) {
    static const double sizes[] = {1e6, 5e6, 30e6, 300e6};
    for (int lifetime = 1; lifetime <= 16; lifetime *= 4)
        ck_assert_int_lt(suspects_in_runs(sizes[_i] / lifetime, lifetime), RUNS / 50);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("growth");
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, even_steps_are_growth_from_four_on, 1, 40);
    tcase_add_test(tests, a_leak_that_a_clean_exit_frees_is_growth);
    tcase_add_test(tests, a_long_tear_down_does_not_hide_a_leak);
    tcase_add_test(tests, a_slow_start_does_not_hide_a_leak);
    tcase_add_loop_test(tests, a_stall_does_not_hide_a_leak_but_two_phases_are_no_growth, 0, 2);
    tcase_add_test(tests, what_levels_off_doubles_or_is_collected_is_none);
    tcase_add_test(tests, a_sampled_leak_is_found);
    tcase_add_loop_test(tests, a_sampled_cache_or_churn_is_no_suspect, 0, 4);
    return run_suite("growth", tests);
}
