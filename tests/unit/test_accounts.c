/* The sums for each site, and its share of the peak. */
#include "symbolizer/analysis/accounts.h"
#include "tests/unit/suite.h"

enum { SITES = 5, PROCESSES = 2, STEPS = 500, SEEDS = 16 };

static struct accounts accounts;

static void start(void) { accounts_init(&accounts); }
static void stop(void) { accounts_deinit(&accounts); }

static uint64_t value(uint32_t site, enum metric metric) {
    return account_at(&accounts, site)->site.value[metric];
}

START_TEST(a_site_is_one_stack_thread_and_kind_of_memory) {
    for (int again = 0; again < 2; again++) {
        uint32_t expected = 0;
        for (uint32_t stack = 0; stack < 6000; stack += 2000)
            for (uint32_t thread = 0; thread < 3; thread++)
                for (int memory = 0; memory < MEMORY_KIND_COUNT; memory++)
                    ck_assert_uint_eq(accounts_site(&accounts, stack, thread, 0, memory), expected++);
    }
}
END_TEST

START_TEST(the_shares_are_what_was_live_when_the_peak_was_first_reached) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    uint64_t live[SITES] = {0}, at_peak[SITES] = {0}, allocated[SITES] = {0}, total = 0, peak = 0;
    uint64_t process_live[PROCESSES] = {0}, process_peak[PROCESSES] = {0};
    for (uint32_t site = 0; site < SITES; site++)
        accounts_site(&accounts, site, site, site % PROCESSES, MEMORY_HEAP);
    for (int step = 0; step < STEPS; step++) {
        uint32_t site = (uint32_t)g_rand_int_range(random, 0, SITES), process = site % PROCESSES;
        uint64_t change = (uint64_t)g_rand_int_range(random, 0, 4);
        if (change <= live[site] && g_rand_boolean(random)) {
            accounts_free(&accounts, (struct charge){.site = site}, change);
            change = -change;
        } else {
            accounts_allocate(&accounts, site, change);
            allocated[site] += change;
        }
        live[site] += change;
        process_live[process] += change;
        process_peak[process] = MAX(process_peak[process], process_live[process]);
        total += change;
        if (total > peak) memcpy(at_peak, live, sizeof live);
        peak = MAX(peak, total);
    }
    accounts_close(&accounts);

    ck_assert_uint_eq(accounts.peak, peak);
    for (uint32_t site = 0; site < SITES; site++) {
        ck_assert_uint_eq(value(site, METRIC_PEAK), at_peak[site]);
        ck_assert_uint_eq(value(site, METRIC_ALLOCATED), allocated[site]);
    }
    for (int i = 0; i < PROCESSES; i++)
        ck_assert_uint_eq(g_array_index(accounts.processes, struct process_account, i).peak, process_peak[i]);
}
END_TEST

START_TEST(what_a_window_leaves_is_leaked_and_its_free_lowers_the_next_peak) {
    uint32_t site = accounts_site(&accounts, 1, 0, 0, MEMORY_HEAP);
    accounts_allocate(&accounts, site, 100);
    accounts_end_window(&accounts);
    ck_assert_ptr_null(accounts_free(&accounts, (struct charge){.site = site, .window = 0}, 100));
    accounts_allocate(&accounts, site, 250);

    ck_assert_uint_eq(value(site, METRIC_LEAKED), 100);
    ck_assert_uint_eq(accounts.peak, 150);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("accounts");
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, a_site_is_one_stack_thread_and_kind_of_memory);
    tcase_add_loop_test(tests, the_shares_are_what_was_live_when_the_peak_was_first_reached, 0, SEEDS);
    tcase_add_test(tests, what_a_window_leaves_is_leaked_and_its_free_lowers_the_next_peak);
    return run_suite("accounts", tests);
}
