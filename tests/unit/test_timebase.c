#include "symbolizer/profile/timebase.h"
#include "tests/unit/suite.h"

enum { MS = 1000000, POINTS = 50, SEEDS = 20 };

static const struct clock_point origin = {UINT64_C(9000) * MS, UINT64_C(1000) * MS};

static struct timebase through(const struct clock_point *points, size_t count, bool use_counter) {
    struct timebase timebase;
    timebase_init(&timebase, origin, use_counter,
                  g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *points), points, (guint)count));
    return timebase;
}

static struct clock_point after(int64_t ticks, int64_t ns) {
    return (struct clock_point){origin.ticks + ticks, origin.ns + ns};
}

static void assert_on_line(const struct timebase *timebase, struct clock_point point) {
    ck_assert_int_le(labs((int64_t)(timebase_ns(timebase, point.ticks) - point.ns)), 1);
    ck_assert_int_le(labs((int64_t)(timebase_ticks(timebase, point.ns) - point.ticks)), 1);
}

START_TEST(each_stretch_has_its_own_slope_and_the_rest_that_of_the_run) {
    struct clock_point points[] = {after(6L * MS, 2L * MS), after(2L * MS, MS)};
    struct timebase timebase = through(points, G_N_ELEMENTS(points), true);
    assert_on_line(&timebase, after(-1000, -500));
    assert_on_line(&timebase, after(1000, 500));
    assert_on_line(&timebase, after(2L * MS + 1000, MS + 250));
    assert_on_line(&timebase, after(9L * MS, 3L * MS));
    timebase_deinit(&timebase);
}
END_TEST

START_TEST(points_that_go_back_or_crowd_are_left_out) {
    struct clock_point points[] = {after(-5, MS), after(1000, 10), after(2L * MS, MS), after(3L * MS, MS - 1),
                                   after(4L * MS, 2L * MS)};
    struct timebase timebase = through(points, G_N_ELEMENTS(points), true);
    assert_on_line(&timebase, after(1000, 500));
    assert_on_line(&timebase, after(3L * MS, 3L * MS / 2));
    timebase_deinit(&timebase);
}
END_TEST

START_TEST(without_a_counter_ticks_are_nanoseconds) {
    struct clock_point point = after(2L * MS, MS);
    struct timebase timebase = through(&point, 1, false);
    assert_on_line(&timebase, (struct clock_point){point.ticks, point.ticks});
    timebase_deinit(&timebase);
}
END_TEST

START_TEST(only_always_becomes_always) {
    struct clock_point point = after(4L * MS, MS);
    struct timebase timebase = through(&point, 1, true);
    ck_assert(timebase_ns(&timebase, 0) == 0 && timebase_ticks(&timebase, 0) == 0);
    ck_assert(timebase_ns(&timebase, UINT64_MAX) == UINT64_MAX &&
              timebase_ticks(&timebase, UINT64_MAX) == UINT64_MAX);
    ck_assert_uint_eq(timebase_ns(&timebase, 1), 1);
    ck_assert_uint_eq(timebase_ticks(&timebase, UINT64_MAX - 1), UINT64_C(1) << 63);
    timebase_deinit(&timebase);
}
END_TEST

/* A counter of 1 to 4 GHz, whose points come in any order. */
START_TEST(any_line_meets_its_points_keeps_order_and_can_be_undone) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    struct clock_point points[POINTS] = {0}, last = origin;
    for (int i = 0; i < POINTS; i++) {
        uint64_t ns = g_rand_int_range(random, MS, 2000 * MS);
        last = (struct clock_point){last.ticks + (uint64_t)((double)ns * g_rand_double_range(random, 1, 4)),
                                    last.ns + ns};
        int other = g_rand_int_range(random, 0, i + 1);
        points[i] = points[other];
        points[other] = last;
    }
    struct timebase timebase = through(points, POINTS, true);
    for (int i = 0; i < POINTS; i++) {
        ck_assert_uint_eq(timebase_ns(&timebase, points[i].ticks), points[i].ns);
        ck_assert_uint_eq(timebase_ticks(&timebase, points[i].ns), points[i].ticks);
        ck_assert_uint_le(timebase_ns(&timebase, points[i].ticks - 1), points[i].ns);
    }
    for (uint64_t ns = origin.ns, before = 0; ns < 2 * last.ns;
         ns += g_rand_int_range(random, 1, 1000 * MS)) {
        uint64_t ticks = timebase_ticks(&timebase, ns);
        ck_assert(ticks >= before && ns - timebase_ns(&timebase, ticks) <= 1);
        before = ticks;
    }
    timebase_deinit(&timebase);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("timebase");
    tcase_add_test(tests, each_stretch_has_its_own_slope_and_the_rest_that_of_the_run);
    tcase_add_test(tests, points_that_go_back_or_crowd_are_left_out);
    tcase_add_test(tests, without_a_counter_ticks_are_nanoseconds);
    tcase_add_test(tests, only_always_becomes_always);
    tcase_add_loop_test(tests, any_line_meets_its_points_keeps_order_and_can_be_undone, 0, SEEDS);
    return run_suite("timebase", tests);
}
