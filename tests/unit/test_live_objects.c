/* What the collections show about each object, and which of them count as alive. */
#include "symbolizer/analysis/live_objects.h"
#include "symbolizer/report/survivors.h"
#include "tests/unit/made_run.h"

enum { SIZE = 1000, KIB = 1 << 10, MIB = 1 << 20, SAMPLE_BYTES = 64 * KIB };

/* `b` is the object's birth and `d` its death, `y` a young collection, `m` the start of marking, `f` a full
 * one. At `x` the exit begins. */
static const struct {
    const char *life;
    enum fate fate;
} lives[] = {
    {"b", FATE_UNTESTED},      {"ybyd", FATE_DIED_YOUNG},  {"byyd", FATE_DIED_YOUNG},
    {"byfd", FATE_DIED_YOUNG}, {"yyby", FATE_UNTESTED},    {"byy", FATE_PROMOTED},
    {"byyfd", FATE_DIED_OLD},  {"bf", FATE_PROVEN},        {"byymf", FATE_PROVEN},
    {"mbyyf", FATE_PROMOTED},  {"mbyyffd", FATE_DIED_OLD}, {"bfyfd", FATE_DIED_PROVEN},
    {"mfbf", FATE_PROVEN},     {"byyxfd", FATE_PROMOTED},  {"bxyyd", FATE_UNTESTED},
    {"xbyd", FATE_DIED_YOUNG},
};

START_TEST(each_life_has_its_fate) {
    struct made_run *made = made_run_new();
    struct profile *profile = made_run_open(made);
    struct profile_process process = {.object_sample_bytes = 1};
    const struct profile_thread thread = {.process = &process};
    struct accounts accounts;
    accounts_init(&accounts);
    struct history_builder *history = history_builder_new(profile, 0, 1000);
    struct live_objects *objects = live_objects_new(&accounts, history);

    uint64_t ticks = 10;
    for (const char *step = lives[_i].life; *step; step++) {
        struct decoded_event event = {.ticks = ticks++, .address = 8, .size = SIZE};
        event.type = *step == 'd' ? RECORD_OBJECT_FREED : RECORD_COLLECTION;
        event.use = *step == 'f' ? COLLECTION_FULL : *step == 'm' ? COLLECTION_MARKING : COLLECTION_YOUNG;
        if (*step == 'x')
            process.exit_began_at = event.ticks;
        else if (*step == 'b')
            live_objects_add(objects, &thread, &event,
                             (struct charge){.site = accounts_site(&accounts, 1, 0, 0, MEMORY_OBJECTS)});
        else
            live_objects_apply(objects, &thread, &event);
    }
    enum fate fate = lives[_i].fate;
    ck_assert_uint_eq(
        accounts.live,
        fate == FATE_DIED_YOUNG || fate == FATE_DIED_OLD || fate == FATE_DIED_PROVEN ? 0 : SIZE);
    live_objects_apply(objects, &thread, &(struct decoded_event){.type = RECORD_HEAP_GONE});
    ck_assert_uint_eq(accounts.live, 0);

    struct result *result = result_new();
    history_builder_finish(history, 0, result);
    ck_assert_uint_eq(result->history->cohorts->len, 1);
    ck_assert_int_eq(g_array_index(result->history->cohorts, struct cohort, 0).fate, lives[_i].fate);
    result_free(result);
    live_objects_free(objects);
    history_builder_free(history);
    accounts_deinit(&accounts);
    profile_free(profile);
    made_run_free(made);
}
END_TEST

/* As above, and `c` is a census. */
static const struct {
    const char *life;
    uint64_t peak, live;
} counts[] = {
    {"bd", SIZE, 0},      {"cb", 0, 0},           {"cbyyfdc", 0, 0},
    {"cbcc", SIZE, SIZE}, {"cbcdbc", SIZE, SIZE}, {"cbcdb", SIZE, 0},
};

START_TEST(in_a_heap_with_censuses_only_their_survivors_count) {
    struct profile_process process = {.object_sample_bytes = 1};
    const struct profile_thread thread = {.process = &process};
    struct accounts accounts;
    accounts_init(&accounts);
    struct live_objects *objects = live_objects_new(&accounts, NULL);
    for (const char *step = counts[_i].life; *step; step++) {
        struct decoded_event event = {.address = 8, .size = SIZE};
        event.type = *step == 'd' ? RECORD_OBJECT_FREED : RECORD_COLLECTION;
        event.use = *step == 'c' ? COLLECTION_CENSUS : *step == 'f' ? COLLECTION_FULL : COLLECTION_YOUNG;
        if (*step == 'b')
            live_objects_add(objects, &thread, &event,
                             (struct charge){.site = accounts_site(&accounts, 1, 0, 0, MEMORY_OBJECTS)});
        else
            live_objects_apply(objects, &thread, &event);
    }
    ck_assert_uint_eq(accounts.peak, counts[_i].peak);
    ck_assert_uint_eq(accounts.live, counts[_i].live);
    live_objects_free(objects);
    accounts_deinit(&accounts);
}
END_TEST

static struct survivors judge(const uint64_t mebibytes[FATE_COUNT]) {
    uint64_t bytes[FATE_COUNT];
    for (int fate = 0; fate < FATE_COUNT; fate++) bytes[fate] = mebibytes[fate] * MIB;
    return survivors_judge(bytes, SAMPLE_BYTES);
}

START_TEST(a_leak_counts_whole) {
    struct survivors leak =
        judge((uint64_t[FATE_COUNT]){[FATE_PROVEN] = 20, [FATE_PROMOTED] = 20, [FATE_UNTESTED] = 5});
    ck_assert(leak.share[FATE_PROMOTED] == 1 && leak.share[FATE_UNTESTED] == 1 && !leak.is_doubtful);
}
END_TEST

START_TEST(garbage_that_gets_old_does_not_count) {
    struct survivors garbage = judge((uint64_t[FATE_COUNT]){[FATE_DIED_OLD] = 20, [FATE_PROMOTED] = 30});
    ck_assert_double_lt(garbage.share[FATE_PROMOTED], 0.01);
    ck_assert(garbage.share[FATE_DIED_OLD] == 0 && garbage.share[FATE_DIED_YOUNG] == 0);
}
END_TEST

START_TEST(a_mixed_place_counts_by_how_it_has_fared) {
    struct survivors mixed = judge((uint64_t[FATE_COUNT]){
        [FATE_DIED_YOUNG] = 100, [FATE_DIED_OLD] = 30, [FATE_PROVEN] = 10, [FATE_PROMOTED] = 60});
    ck_assert_double_eq_tol(mixed.share[FATE_PROMOTED], 0.25, 0.01);
    ck_assert_double_eq_tol(mixed.share[FATE_UNTESTED], 0.125, 0.01);
}
END_TEST

START_TEST(a_few_old_objects_among_garbage_are_in_doubt_until_they_are_tested) {
    ck_assert(judge((uint64_t[FATE_COUNT]){[FATE_DIED_YOUNG] = 500, [FATE_PROMOTED] = 10}).is_doubtful);
    ck_assert(!judge((uint64_t[FATE_COUNT]){[FATE_DIED_YOUNG] = 500, [FATE_PROVEN] = 5, [FATE_PROMOTED] = 5})
                   .is_doubtful);
}
END_TEST

START_TEST(what_dies_after_a_proof_counts_until_half_way) {
    const bool deaths[HISTORY_STEPS + 1] = {[20] = true, [50] = true, [73] = true, [74] = true};
    ck_assert_uint_eq(
        survivors_end(&(struct cohort){.born = 45, .died = 74, .fate = FATE_DIED_PROVEN}, deaths), 62);
    ck_assert_uint_eq(
        survivors_end(&(struct cohort){.born = 10, .died = 74, .fate = FATE_DIED_PROVEN}, deaths), 62);
    ck_assert_uint_eq(
        survivors_end(&(struct cohort){.born = 5, .died = 20, .fate = FATE_DIED_PROVEN}, deaths), 20);
    ck_assert_uint_eq(survivors_end(&(struct cohort){.born = 45, .died = 74, .fate = FATE_EXACT}, deaths),
                      74);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("live objects");
    tcase_add_loop_test(tests, each_life_has_its_fate, 0, G_N_ELEMENTS(lives));
    tcase_add_loop_test(tests, in_a_heap_with_censuses_only_their_survivors_count, 0, G_N_ELEMENTS(counts));
    tcase_add_test(tests, a_leak_counts_whole);
    tcase_add_test(tests, garbage_that_gets_old_does_not_count);
    tcase_add_test(tests, a_mixed_place_counts_by_how_it_has_fared);
    tcase_add_test(tests, a_few_old_objects_among_garbage_are_in_doubt_until_they_are_tested);
    tcase_add_test(tests, what_dies_after_a_proof_counts_until_half_way);
    return run_suite("live objects", tests);
}
