/* What each kind of event does to the accounts. */
#include "symbolizer/analysis/live_memory.h"
#include "tests/unit/suite.h"

enum { FIRST = 1, SECOND, THIRD }; /* stacks */
enum { PAGE = 4096, AT = 16 * PAGE, ELSEWHERE = 64 * PAGE, OBJECT = 7, SEEDS = 8 };

static struct profile_process parent = {.index = 0}, child = {.index = 1, .forked_from = &parent};
static const struct profile_thread main_thread = {.process = &parent, .index = 0},
                                   worker = {.process = &parent, .index = 1},
                                   in_child = {.process = &child, .index = 2};

static struct accounts accounts;
static GArray *windows;
static struct live_memory *live_memory;
static struct replay_listener listener;

static bool takes_all(const struct profile_thread *thread G_GNUC_UNUSED, const void *context G_GNUC_UNUSED) {
    return true;
}

static void start_sampling(uint64_t sample_bytes) {
    g_clear_pointer(&live_memory, live_memory_free);
    struct selection selection = {.memory = {true, true}, .windows = windows, .takes_thread = takes_all};
    live_memory = live_memory_new(&accounts, NULL, &selection, sample_bytes);
    listener = live_memory_listener(live_memory);
}

static void start(void) {
    parent.end = child.end = END_EXIT;
    accounts_init(&accounts);
    windows = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(struct window)),
                                  &(struct window){0, UINT64_MAX}, 1);
    start_sampling(0);
}

static void stop(void) {
    g_clear_pointer(&live_memory, live_memory_free);
    g_array_unref(windows);
    accounts_deinit(&accounts);
}

static void apply(const struct profile_thread *thread, enum record_type type, uint64_t address, uint64_t size,
                  enum page_use use, uint32_t stack) {
    listener.events(listener.context, thread, &(struct decoded_event){1, address, size, stack, type, use}, 1);
}

static void allocate(uint64_t address, uint64_t size, uint32_t stack) {
    apply(&main_thread, RECORD_ALLOCATE, address, size, 0, stack);
}
static void release(const struct profile_thread *thread, uint64_t address) {
    apply(thread, RECORD_FREE, address, 0, 0, 0);
}

static void pages(enum record_type type, uint64_t address, uint64_t count, enum page_use use,
                  uint32_t stack) {
    apply(&main_thread, type, address, count * PAGE, use, stack);
}

static void share(const struct profile_thread *thread, uint64_t address, uint64_t offset, uint64_t count,
                  uint32_t stack) {
    apply(thread, RECORD_SHARE, OBJECT, offset, 0, 0);
    apply(thread, RECORD_MAP_SHARED, address, count * PAGE, PAGES_COUNTED, stack);
}

static uint64_t sum(uint32_t stack, enum metric metric) {
    uint64_t total = 0;
    for (guint i = 0; i < accounts.sites->len; i++)
        if (account_at(&accounts, i)->site.node == stack)
            total += account_at(&accounts, i)->site.value[metric];
    return total;
}

static uint64_t pages_of(uint32_t stack, enum metric metric) { return sum(stack, metric) / PAGE; }

START_TEST(live_bytes_agree_with_a_table_of_blocks) {
    enum { BLOCKS = 2000, STEPS = 20000 };
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    uint64_t sizes[BLOCKS] = {0}, live = 0;
    for (int step = 0; step < STEPS && accounts.live == live; step++) {
        int first = g_rand_int_range(random, 0, BLOCKS), action = g_rand_int_range(random, 0, 100);
        int end = action ? first + 1 : g_rand_int_range(random, first, BLOCKS + 1);
        uint64_t address = AT + 16 * (uint64_t)first;
        for (int i = first; i < end; i++) {
            live -= sizes[i];
            sizes[i] = 0;
        }
        if (!action) {
            apply(&main_thread, RECORD_FREE_RANGE, address, 16 * (uint64_t)(end - first), 0, 0);
        } else if (action < 30) {
            release(&worker, address);
        } else {
            live += sizes[first] = (uint64_t)g_rand_int_range(random, 1, 1000);
            allocate(address, sizes[first], FIRST);
        }
    }
    live_memory_finish(live_memory);

    ck_assert_uint_eq(sum(FIRST, METRIC_LEAKED), live);
}
END_TEST

START_TEST(a_block_is_temporary_if_its_thread_frees_it_before_two_more) {
    allocate(16, 1, FIRST);
    allocate(32, 1, SECOND);
    allocate(48, 1, THIRD);
    release(&main_thread, 16);
    release(&main_thread, 32);
    release(&worker, 48);

    ck_assert_uint_eq(sum(FIRST, METRIC_TEMPORARY), 0);
    ck_assert_uint_eq(sum(SECOND, METRIC_TEMPORARY), 1);
    ck_assert_uint_eq(sum(THIRD, METRIC_TEMPORARY), 0);
}
END_TEST

START_TEST(an_exit_leaks_and_an_exec_does_not) {
    child.end = END_EXEC;
    allocate(16, 100, FIRST);
    listener.forked(listener.context, &child);
    release(&in_child, 16);
    apply(&in_child, RECORD_ALLOCATE, 16, 20, 0, SECOND);
    listener.ended(listener.context, &child);
    ck_assert_uint_eq(accounts.live, 100);
    listener.ended(listener.context, &parent);

    ck_assert_uint_eq(accounts.peak, 120);
    ck_assert_uint_eq(sum(FIRST, METRIC_LEAKED), 100);
    ck_assert_uint_eq(sum(SECOND, METRIC_LEAKED), 0);
}
END_TEST

START_TEST(a_sample_stands_for_those_that_were_not_taken) {
    start_sampling(1000);
    for (uint64_t i = 1; i <= 100; i++) allocate(16 * i, 1000, FIRST);
    live_memory_finish(live_memory);

    /* Each had the chance 1 - 1/e. */
    ck_assert_uint_eq(sum(FIRST, METRIC_ALLOCATED), 158200);
    ck_assert_uint_eq(sum(FIRST, METRIC_ALLOCATIONS), 158);
}
END_TEST

START_TEST(reserved_pages_count_for_the_call_that_makes_them_writable) {
    pages(RECORD_MAP, AT, 8, PAGES_RESERVED, FIRST);
    pages(RECORD_PROTECT, AT + 2 * PAGE, 2, PAGES_COUNTED, SECOND);
    pages(RECORD_PROTECT, AT, 100, PAGES_COUNTED, THIRD);
    pages(RECORD_MAP, AT + 3 * PAGE, 2, PAGES_OTHER, 0);
    live_memory_finish(live_memory);

    ck_assert_uint_eq(sum(FIRST, METRIC_ALLOCATED), 0);
    ck_assert_uint_eq(pages_of(SECOND, METRIC_LEAKED), 1);
    ck_assert_uint_eq(pages_of(THIRD, METRIC_PEAK), 6);
    ck_assert_uint_eq(pages_of(THIRD, METRIC_LEAKED), 5);
    ck_assert_uint_eq(sum(THIRD, METRIC_ALLOCATIONS), 1);
}
END_TEST

START_TEST(remapped_pages_keep_their_use) {
    pages(RECORD_MAP, AT, 2, _i ? PAGES_COUNTED : PAGES_RESERVED, FIRST);
    pages(RECORD_REMAP_FROM, AT, 2, 0, 0);
    pages(RECORD_REMAP_TO, ELSEWHERE, 5, 0, SECOND);
    live_memory_finish(live_memory);

    ck_assert_uint_eq(accounts.peak / PAGE, _i ? 5 : 0);
    ck_assert_uint_eq(pages_of(SECOND, METRIC_LEAKED), _i ? 5 : 0);
    ck_assert_uint_eq(sum(FIRST, METRIC_LEAKED), 0);
}
END_TEST

START_TEST(shared_pages_count_once_until_their_last_mapping_goes) {
    share(&main_thread, AT, 0, 4, FIRST);
    listener.forked(listener.context, &child);
    share(&in_child, ELSEWHERE, UINT64_C(3) * PAGE, 3, SECOND);
    pages(RECORD_DETACH, AT, 0, 0, 0);
    ck_assert_uint_eq(accounts.live / PAGE, 6);
    apply(&in_child, RECORD_DETACH, AT, 0, 0, 0);
    live_memory_finish(live_memory);

    ck_assert_uint_eq(accounts.peak / PAGE, 6);
    ck_assert_uint_eq(pages_of(FIRST, METRIC_LEAKED), 1);
    ck_assert_uint_eq(pages_of(SECOND, METRIC_LEAKED), 2);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("live_memory");
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_loop_test(tests, live_bytes_agree_with_a_table_of_blocks, 0, SEEDS);
    tcase_add_test(tests, a_block_is_temporary_if_its_thread_frees_it_before_two_more);
    tcase_add_test(tests, an_exit_leaks_and_an_exec_does_not);
    tcase_add_test(tests, a_sample_stands_for_those_that_were_not_taken);
    tcase_add_test(tests, reserved_pages_count_for_the_call_that_makes_them_writable);
    tcase_add_loop_test(tests, remapped_pages_keep_their_use, 0, 2);
    tcase_add_test(tests, shared_pages_count_once_until_their_last_mapping_goes);
    return run_suite("live_memory", tests);
}
