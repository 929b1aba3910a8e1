#include <glib.h>
#include <math.h>

#include "preload/process/ticks.h"
#include "preload/record/sampler.h"
#include "tests/unit/suite.h"

enum { MEAN = 4096, TRIALS = 400000, SEEDS = 3 };

/* The sampler takes its seed from the time and the thread, so these make every run the same. */
struct process process;
THREAD_LOCAL struct held_time held_time;
static uint64_t seed;

uint64_t ticks_without_counter(void) { return seed; }
uint32_t thread_id_of(pthread_t thread G_GNUC_UNUSED) { return 1; }

static double chance_of(size_t size) { return -expm1(-(double)size / MEAN); }

/* Within five standard deviations. */
static void assert_rate(unsigned hits, double chance) {
    double expected = TRIALS * chance;
    ck_assert_msg(fabs(hits - expected) <= 5 * sqrt(expected * (1 - chance)), "%u picks, not about %.0f",
                  hits, expected);
}

static const size_t sizes[] = {0, 1, 16, 500, MEAN / 2, MEAN, 3L * MEAN, 7L * MEAN, 100L * MEAN};

/* The sizes come in a fixed rhythm, which a sampler with a fixed interval would fall in with. */
START_TEST(each_size_is_picked_with_its_own_chance) {
    seed = _i;
    unsigned hits[G_N_ELEMENTS(sizes)] = {0};
    for (int trial = 0; trial < TRIALS; trial++)
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) hits[i] += sampler_picks(sizes[i], MEAN);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) assert_rate(hits[i], chance_of(sizes[i]));
}
END_TEST

START_TEST(the_first_block_of_a_process_has_the_same_chance) {
    unsigned hits = 0;
    for (seed = 0; seed < TRIALS; seed++) {
        sampler_after_fork();
        hits += sampler_picks(sizes[_i], MEAN);
    }
    assert_rate(hits, chance_of(sizes[_i]));
}
END_TEST

START_TEST(the_first_block_under_a_new_mean_has_the_same_chance) {
    unsigned hits = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        sampler_begin_thread(1000L * MEAN);
        sampler_picks(1, 1000L * MEAN);
        sampler_begin_thread(MEAN);
        hits += sampler_picks(MEAN, MEAN);
    }
    assert_rate(hits, chance_of(MEAN));
}
END_TEST

START_TEST(bytes_can_be_left_over_once_a_mean_has_changed) {
    ck_assert(!sampler_begin_attachment(0) && !sampler_begin_attachment(MEAN));
    ck_assert(!sampler_begin_attachment(MEAN));
    ck_assert(sampler_begin_attachment(_i ? 2L * MEAN : 0) && sampler_begin_attachment(MEAN));
}
END_TEST

START_TEST(a_pick_does_not_depend_on_the_one_before) {
    seed = _i;
    unsigned pairs = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        bool first = sampler_picks(MEAN / 2, MEAN), second = sampler_picks(MEAN / 2, MEAN);
        pairs += first && second;
    }
    assert_rate(pairs, pow(chance_of(MEAN / 2), 2));
}
END_TEST

START_TEST(an_absurd_size_does_not_put_off_later_picks) {
    unsigned hits = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        sampler_picks(SIZE_MAX - (size_t)trial, MEAN);
        hits += sampler_picks(MEAN, MEAN);
    }
    assert_rate(hits, chance_of(MEAN));
}
END_TEST

enum { BLOCKS = 1 << 16, SPACING = 64 };

static const void *block_at(int index) { return (const void *)(0x7f0000000000 + (uint64_t)index * SPACING); }

/* There are enough blocks for several tables, and ranges both short and long. */
START_TEST(exactly_the_remembered_blocks_are_released) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    static bool is_remembered[BLOCKS];
    unsigned wrong = 0;
    for (int step = 1; step <= 200000; step++) {
        int index = g_rand_int_range(random, 0, BLOCKS);
        if (step % 1000 == 0) {
            int count = step % 50000 ? g_rand_int_range(random, 0, 50) : BLOCKS / 2;
            sampler_forget_range(block_at(index), (size_t)count * SPACING);
            memset(is_remembered + index, false, MIN(count, BLOCKS - index));
        } else if (g_rand_int_range(random, 0, 3)) {
            wrong += !sampler_remember(block_at(index));
            is_remembered[index] = true;
        } else {
            wrong += sampler_releases(block_at(index)) != is_remembered[index];
            is_remembered[index] = false;
        }
    }
    for (int index = 0; index < BLOCKS; index++)
        wrong += sampler_releases(block_at(index)) != is_remembered[index];
    for (size_t i = 0; i < G_N_ELEMENTS(sampler_filter); i++) wrong += sampler_filter[i];
    ck_assert_uint_eq(wrong, 0);
}
END_TEST

START_TEST(only_a_block_that_is_neither_picked_nor_watched_passes) {
    const void *picked = block_at(1), *watched = block_at(2), *other = block_at(3);
    ck_assert(sampler_remember(picked));
    sampler_bytes_left = 1000;
    sampler_watch(watched);
    ck_assert_int_eq(sampler_bytes_left, 0);
    ck_assert(!sampler_lets_pass(other));
    sampler_open();
    ck_assert(sampler_lets_pass(other) && !sampler_lets_pass(picked) && !sampler_lets_pass(watched));
    ck_assert(sampler_releases(picked) && !sampler_releases(watched) && sampler_lets_pass(picked));
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("sampler");
    tcase_add_loop_test(tests, each_size_is_picked_with_its_own_chance, 0, SEEDS);
    tcase_add_loop_test(tests, the_first_block_of_a_process_has_the_same_chance, 0, G_N_ELEMENTS(sizes));
    tcase_add_test(tests, the_first_block_under_a_new_mean_has_the_same_chance);
    tcase_add_loop_test(tests, bytes_can_be_left_over_once_a_mean_has_changed, 0, 2);
    tcase_add_loop_test(tests, a_pick_does_not_depend_on_the_one_before, 0, SEEDS);
    tcase_add_test(tests, an_absurd_size_does_not_put_off_later_picks);
    tcase_add_loop_test(tests, exactly_the_remembered_blocks_are_released, 0, SEEDS);
    tcase_add_test(tests, only_a_block_that_is_neither_picked_nor_watched_passes);
    return run_suite("sampler", tests);
}
