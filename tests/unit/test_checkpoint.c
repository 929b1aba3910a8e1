/* An analysis that stops, or is saved and restored, gives the result of one that runs through. */
#include <inttypes.h>

#include "symbolizer/analysis/whole_run.h"
#include "tests/unit/made_run.h"

enum {
    SEEDS = 30,
    FIRST_TICKS = 100,
    LAST_TICKS = 400,
    FORK_TICKS = 200,
    STREAMS = 4,
    PAGE = 4096,
    FUNCTIONS = 4,
    CODE = 0x5000,
    /* The processes: one exits, its forked child execs, and the metadata of the last is lost. */
    PARENT = 1,
    CHILD,
    UNANNOUNCED,
};

static void write_metadata(struct made_run *made) {
    static const char functions[] =
        "5000 9 f0\n5010 9 f1\n5020 9 JS:~own node:zlib:1:1\n5030 9 JS:~app /app.js:1:1";
    const struct metadata all[] = {
        {METADATA_PROCESS, PARENT, 2, metadata_string("parent"), .start = {10, 1, 9, 0, 0}},
        {METADATA_PERF_MAP_LINE, PARENT, 3, .text = metadata_string(functions)},
        {METADATA_THREAD, PARENT, 4, metadata_string("main"), .thread = {1, 10}},
        {METADATA_THREAD, PARENT, 150, metadata_string("worker"), .thread = {2, 12}},
        {METADATA_REGION_BEGIN, PARENT, 120, .text = metadata_string("turn")},
        {METADATA_REGION_END, PARENT, 170, .text = metadata_string("turn")},
        {METADATA_PROCESS, CHILD, FORK_TICKS, metadata_string("child"),
         .start = {11, 1, 10, PARENT, FORK_TICKS}},
        {METADATA_REGION_BEGIN, PARENT, 230, .text = metadata_string("turn")},
        {METADATA_EXEC, CHILD, 300, metadata_string("/next"), .child = {11, 1, 0}},
        {METADATA_REGION_END, PARENT, 330, .text = metadata_string("turn")},
        {METADATA_EXIT, PARENT, .ticks = 380},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) made_metadata(made, all[i]);
}

static uint64_t below(GRand *random, int end) { return (uint64_t)g_rand_int_range(random, 0, end); }

static void write_random_event(struct made_stream *stream, GRand *random, uint64_t ticks) {
    static const enum record_type types[] = {
        RECORD_ALLOCATE,   RECORD_ALLOCATE,     RECORD_ALLOCATE,     RECORD_FREE,        RECORD_FREE,
        RECORD_FREE,       RECORD_FREE_RANGE,   RECORD_MAP,          RECORD_PROTECT,     RECORD_REMAP_FROM,
        RECORD_REMAP_TO,   RECORD_SHARE,        RECORD_MAP_SHARED,   RECORD_DETACH,      RECORD_OBJECT,
        RECORD_OBJECT,     RECORD_OBJECT_FREED, RECORD_COLLECTION,   RECORD_WORK_QUEUED, RECORD_WORK_TAKEN,
        RECORD_WAIT_BEGUN, RECORD_WAIT_ENDED,   RECORD_OBJECT_BLOCK, RECORD_OBJECT_PAGES};
    struct event event = {.ticks = ticks, .type = types[below(random, G_N_ELEMENTS(types))]};
    if (event.type < RECORD_MAP || event.type == RECORD_FREE_RANGE || event.type == RECORD_OBJECT_BLOCK) {
        event.address = 0x1000 + 16 * below(random, 12);
        event.size = below(random, event.type == RECORD_ALLOCATE ? 5000 : 64);
    } else if (event.type == RECORD_COLLECTION) {
        event.use = below(random, COLLECTION_CENSUS + 1);
    } else if (event.type == RECORD_WORK_QUEUED) {
        event.address = 1 + below(random, 2);
        event.use = below(random, WORK_CONTINUED + 1);
    } else if (event.type == RECORD_WORK_TAKEN) {
        event.address = below(random, 3);
    } else if (event.type >= RECORD_OBJECT) {
        event.address = 1 + below(random, 8);
        event.size = below(random, 5000);
    } else if (event.type == RECORD_SHARE) {
        event.address = 1 + below(random, 2);
        event.size = PAGE * below(random, 2);
    } else {
        event.address = PAGE * (16 + below(random, 6));
        event.size = PAGE * (1 + below(random, 2));
        if (event.type <= RECORD_PROTECT || event.type == RECORD_MAP_SHARED)
            event.use = MIN(below(random, 4), PAGES_COUNTED);
    }
    if (event.type == RECORD_ALLOCATE || event.type == RECORD_REMAP_TO || event.type == RECORD_OBJECT ||
        event.type == RECORD_WORK_QUEUED || event.type == RECORD_WAIT_BEGUN ||
        event.type == RECORD_OBJECT_BLOCK ||
        (event.use == PAGES_COUNTED && event.type != RECORD_COLLECTION)) {
        uint64_t frames[3];
        for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
            frames[i] = CODE + 16 * below(random, FUNCTIONS) + 1;
        made_stack(stream, frames[0], frames + 1, 2);
    }
    made_event(stream, event);
}

/* Few addresses and few ticks, so that the events of different streams often collide and tie. */
static void write_events(struct made_run *made, GRand *random, uint64_t from, uint64_t to) {
    for (uint64_t ticks = from; ticks < to; ticks++) {
        for (uint32_t number = 0; number < STREAMS; number++) {
            struct made_stream *stream = &made->streams[number];
            if (below(random, 2)) continue;
            if (!below(random, 60) && stream->events) *stream->at++ = 0; /* damage */
            if (!below(random, 12)) made_chunk(made, stream);
            if (stream->at == stream->bytes || !below(random, 10)) {
                uint32_t process = PARENT + (uint32_t)below(random, 3);
                if (process == CHILD && ticks <= FORK_TICKS) process = PARENT;
                made_thread(stream, (struct thread_record){process, number + 1, ticks});
            }
            for (uint64_t left = 1 + below(random, 2); left; left--)
                write_random_event(stream, random, ticks);
        }
    }
}

static int by_text(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

static void describe_site(GString *out, const struct result *result, guint index) {
    const struct site *site = &g_array_index(result->sites, struct site, index);
    const struct result_thread *thread = &g_array_index(result->threads, struct result_thread, site->thread);
    g_string_append_printf(out, "thread %u of %u, memory %d:", site->thread, thread->process, site->memory);
    for (uint32_t id = site->node; id; id = g_array_index(result->nodes, struct call_node, id).parent) {
        uint32_t frame = g_array_index(result->nodes, struct call_node, id).frame;
        g_string_append_printf(out, " %s", g_array_index(result->frames, struct frame, frame).name);
    }
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        g_string_append_printf(out, " %" PRIu64, site->value[metric]);
    if (!result->history) return;
    const struct site_details *details = &g_array_index(result->history->details, struct site_details, index);
    g_string_append_printf(out, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %a", details->smallest,
                           details->largest, details->freed, details->lifetimes_ns);
}

static void describe_history(GPtrArray *lines, const struct history *history) {
    g_ptr_array_add(lines, g_strdup_printf("peak at %" PRIu64, history->peak_ns));
    for (int i = 0; i < HISTORY_STEPS; i++)
        g_ptr_array_add(
            lines, g_strdup_printf("step %d: %" PRIu64 " %" PRIu64, i, history->moments[i].live[MEMORY_HEAP],
                                   history->moments[i].live[MEMORY_MAPPED]));
    for (guint i = 0; i < history->cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(history->cohorts, struct cohort, i);
        /* Their order is that of a hash table, where objects end together. */
        g_ptr_array_add(lines,
                        g_strdup_printf("cohort: %u %" PRIu64 " %u %u %d %d", cohort->site, cohort->bytes,
                                        cohort->born, cohort->died, cohort->leaked, cohort->fate));
    }
}

/* Frees the result. The numbers of its nodes and frames may differ between equal results, and are left out.
 */
static GPtrArray *describe(struct result *result) {
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    ck_assert_uint_gt(result->total[METRIC_ALLOCATED], 0);
    g_ptr_array_add(
        lines, g_strdup_printf("peak %" PRIu64 ", lost %" PRIu64 ", for %" PRIu64, result->total[METRIC_PEAK],
                               result->quality.events_lost, result->duration_ns));
    for (guint i = 0; i < result->warnings->len; i++)
        g_ptr_array_add(lines, g_strdup(result->warnings->pdata[i]));
    for (guint i = 0; i < result->processes->len; i++) {
        const struct result_process *process = &g_array_index(result->processes, struct result_process, i);
        g_ptr_array_add(lines,
                        g_strdup_printf("%s: %" PRIu64, process->command, process->total[METRIC_PEAK]));
    }
    for (guint i = 0; i < result->sites->len; i++) {
        GString *line = g_string_new(NULL);
        describe_site(line, result, i);
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
    if (result->history) describe_history(lines, result->history);
    g_ptr_array_sort(lines, by_text);
    result_free(result);
    return lines;
}

static struct made_run *made;
static struct profile *profile;
static struct module_store *store;

static void start(void) {
    made = made_run_new();
    store = module_store_new(made->run.folder, NULL);
    write_metadata(made);
}

static void stop(void) {
    module_store_free(store);
    g_clear_pointer(&profile, profile_free);
    made_run_free(made);
}

static void assert_as_in_one_go(struct analysis *analysis, const struct analysis_options *options) {
    analysis_advance(analysis, UINT64_MAX);
    g_autoptr(GPtrArray) actual = describe(analysis_finish(analysis));
    g_autoptr(GPtrArray) expected = describe(analyse(profile, store, options, NULL));
    for (guint i = 0; i < MIN(actual->len, expected->len); i++)
        ck_assert_str_eq(actual->pdata[i], expected->pdata[i]);
    ck_assert_uint_eq(actual->len, expected->len);
}

static struct analysis *restore(const struct analysis_options *options, GBytes *saved) {
    g_autoptr(GError) error = NULL;
    struct analysis *analysis = analysis_restore(profile, store, options, saved, &error);
    ck_assert_msg(analysis != NULL, "%s", error ? error->message : "");
    return analysis;
}

static GBytes *save_at(const struct analysis_options *options, uint64_t ticks) {
    struct analysis *analysis = analysis_new(profile, store, options, NULL);
    analysis_advance(analysis, ticks);
    GBytes *saved = analysis_save(analysis);
    analysis_free(analysis);
    return saved;
}

static const struct analysis_options option_sets[] = {
    {.with_history = true},
    {.with_history = true, .region = "turn"},
    {.with_history = true, .from_ns = 150, .to_ns = 350},
    {.thread = "worker"},
    {.pid = 11, .memory = COUNT_MAPPED},
};

START_TEST(stopping_and_restoring_anywhere_changes_nothing) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    const struct analysis_options *options = &option_sets[_i % G_N_ELEMENTS(option_sets)];
    made->control.sample_bytes = _i % 3 ? 0 : 1000;
    write_events(made, random, FIRST_TICKS, LAST_TICKS);
    profile = made_run_open(made);

    struct analysis *analysis = analysis_new(profile, store, options, NULL);
    for (uint64_t ticks = 0; ticks < LAST_TICKS + 50; ticks += below(random, 30)) {
        if (ticks) analysis_advance(analysis, ticks);
        if (!below(random, 3)) continue;
        g_autoptr(GBytes) saved = analysis_save(analysis);
        if (!below(random, 4)) continue;
        analysis_free(analysis);
        analysis = restore(options, saved);
    }
    assert_as_in_one_go(analysis, options);
}
END_TEST

START_TEST(a_checkpoint_holds_when_the_run_has_grown) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    write_events(made, random, FIRST_TICKS, 250);
    profile = made_run_open(made);
    g_autoptr(GBytes) saved = save_at(&(struct analysis_options){0}, 249 - below(random, 20));
    profile_free(profile);
    write_events(made, random, 250, LAST_TICKS);
    profile = made_run_open(made);

    assert_as_in_one_go(restore(&(struct analysis_options){0}, saved), &(struct analysis_options){0});
}
END_TEST

static void write_allocation(uint32_t number, struct thread_record thread, uint64_t address, uint64_t size) {
    made_thread(&made->streams[number], thread);
    made_stack(&made->streams[number], CODE + 1, NULL, 0);
    made_event(&made->streams[number], (struct event){thread.ticks, address, size, 0, RECORD_ALLOCATE});
}

START_TEST(advancing_takes_the_events_up_to_and_including_a_time) {
    for (uint64_t i = 0; i < 3; i++)
        write_allocation(0, (struct thread_record){PARENT, 1, 110 + i}, 0x1000 + 16 * i, 1 << i);
    profile = made_run_open(made);
    struct analysis *analysis = analysis_new(profile, store, &(struct analysis_options){0}, NULL);
    analysis_advance(analysis, 111);
    analysis_advance(analysis, 50);
    struct result *result = analysis_finish(analysis);

    ck_assert_uint_eq(result->total[METRIC_LEAKED], 3);
    result_free(result);
}
END_TEST

START_TEST(at_one_time_the_lower_stream_goes_first) {
    write_allocation(1, (struct thread_record){PARENT, 2, 110}, 0x2000, 1);
    write_allocation(1, (struct thread_record){PARENT, 2, 120}, 0x1000, 20);
    write_allocation(0, (struct thread_record){PARENT, 1, 120}, 0x1000, 300);
    profile = made_run_open(made);
    struct result *result = analyse(profile, store, &(struct analysis_options){0}, NULL);

    ck_assert_uint_eq(result->total[METRIC_LEAKED], 21);
    result_free(result);
}
END_TEST

START_TEST(stand_ins_are_in_the_result_and_not_in_the_profile) {
    write_allocation(0, (struct thread_record){UNANNOUNCED, 1, 110}, 0x1000, 7);
    write_allocation(0, (struct thread_record){PARENT, 9, 120}, 0x1000, 20);
    profile = made_run_open(made);
    struct result *result = analyse(profile, store, &(struct analysis_options){0}, NULL);

    ck_assert_uint_eq(profile->processes->len, 2);
    ck_assert_uint_eq(profile->threads->len, 2);
    ck_assert_uint_eq(result->threads->len, 4);
    const struct result_process *stand_in = &g_array_index(result->processes, struct result_process, 2);
    ck_assert_str_eq(stand_in->command, "[unknown]");
    ck_assert_uint_eq(stand_in->total[METRIC_LEAKED], 7);
    result_free(result);
}
END_TEST

static void write_work(uint32_t serial, struct event event, uint64_t pc) {
    made_thread(&made->streams[serial - 1], (struct thread_record){PARENT, serial, event.ticks});
    if (pc) made_stack(&made->streams[serial - 1], pc, NULL, 0);
    made_event(&made->streams[serial - 1], event);
}

START_TEST(work_keeps_its_queuer_across_a_checkpoint) {
    enum { IN_RUNTIME = CODE + 0x21, IN_PROGRAM = CODE + 0x31 };
    const struct {
        uint64_t queuer, kind, taken;
    } rounds[] = {{IN_PROGRAM, WORK_NEW, 7},
                  {IN_RUNTIME, WORK_CONTINUED, 7},
                  {IN_RUNTIME, WORK_CONTINUED, 0},
                  {IN_RUNTIME, WORK_NEW, 7},
                  {IN_PROGRAM, WORK_NEW, 8}};
    for (uint64_t i = 0, ticks = 200; i < G_N_ELEMENTS(rounds); i++, ticks += 3) {
        write_work(1, (struct event){ticks, 7, 0, rounds[i].kind, RECORD_WORK_QUEUED}, rounds[i].queuer);
        write_work(2, (struct event){ticks + 1, rounds[i].taken, 0, 0, RECORD_WORK_TAKEN}, 0);
        write_allocation(1, (struct thread_record){PARENT, 2, ticks + 2}, 0x1000 + 16 * i, 1 << i);
    }
    profile = made_run_open(made);
    struct analysis_options options = {0};
    g_autoptr(GBytes) saved = save_at(&options, 200 + (uint64_t)_i);
    struct analysis *analysis = restore(&options, saved);
    analysis_advance(analysis, UINT64_MAX);
    struct result *result = analysis_finish(analysis);

    uint64_t for_program = 0;
    for (guint i = 0; i < result->sites->len; i++) {
        g_autoptr(GString) line = g_string_new(NULL);
        describe_site(line, result, i);
        if (strstr(line->str, "[queued work] app"))
            for_program += g_array_index(result->sites, struct site, i).value[METRIC_LEAKED];
    }
    ck_assert_uint_eq(for_program, 1 + 2);
    ck_assert_uint_eq(result->total[METRIC_LEAKED], 31);
    result_free(result);
}
END_TEST

static void assert_refused(struct analysis_options options, GBytes *saved, const char *reason) {
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(analysis_restore(profile, store, &options, saved, &error));
    ck_assert_msg(strstr(error->message, reason) != NULL, "%s", error->message);
}

START_TEST(a_checkpoint_that_does_not_fit_is_refused) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    write_events(made, random, FIRST_TICKS, LAST_TICKS);
    profile = made_run_open(made);
    struct analysis_options options = {.with_history = true};
    g_autoptr(GBytes) saved = save_at(&options, 250);
    size_t size = g_bytes_get_size(saved);
    g_autoptr(GBytes) empty = g_bytes_new(NULL, 0);
    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(saved, 0, size - 1);
    uint8_t *copy = g_memdup2(g_bytes_get_data(saved, NULL), size);
    copy[size / 2] ^= 1;
    g_autoptr(GBytes) flipped = g_bytes_new_take(copy, size);

    assert_refused(options, empty, "damaged");
    assert_refused(options, cut, "damaged");
    assert_refused(options, flipped, "damaged");
    assert_refused((struct analysis_options){.with_history = true, .region = "turn"}, saved, "other options");

    profile->control.started_wall_ns++;
    assert_refused(options, saved, "another run");
}
END_TEST

/* The saved steps are both shorter and longer than the new ones. */
START_TEST(a_history_goes_on_in_steps_of_another_length) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    write_events(made, random, FIRST_TICKS, LAST_TICKS);
    profile = made_run_open(made);
    struct analysis_options options = {.with_history = true};
    g_autoptr(GBytes) saved =
        save_at(&(struct analysis_options){.with_history = true, .history_ns = _i % 2 ? 299 : 1599}, 250);
    struct analysis *analysis = analysis_restore(profile, store, &options, saved, NULL);
    ck_assert_ptr_nonnull(analysis);
    analysis_advance(analysis, UINT64_MAX);
    struct result *results[] = {analysis_finish(analysis), analyse(profile, store, &options, NULL)};
    uint64_t highest[2] = {0}, leaked[2] = {0};
    for (int i = 0; i < 2; i++) {
        const struct history *history = results[i]->history;
        for (int step = 0; step < HISTORY_STEPS; step++)
            highest[i] = MAX(highest[i], history->moments[step].live[MEMORY_HEAP] +
                                             history->moments[step].live[MEMORY_MAPPED]);
        for (guint c = 0; c < history->cohorts->len; c++) {
            const struct cohort *cohort = &g_array_index(history->cohorts, struct cohort, c);
            ck_assert(cohort->born <= cohort->died);
            leaked[i] += cohort->leaked ? cohort->bytes : 0;
        }
    }
    ck_assert_mem_eq(results[0]->total, results[1]->total, sizeof results[0]->total);
    ck_assert_uint_eq(highest[0], highest[1]);
    ck_assert_uint_eq(leaked[0], leaked[1]);
    result_free(results[0]);
    result_free(results[1]);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("checkpoint");
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_loop_test(tests, stopping_and_restoring_anywhere_changes_nothing, 0, SEEDS);
    tcase_add_loop_test(tests, a_checkpoint_holds_when_the_run_has_grown, 0, 8);
    tcase_add_test(tests, advancing_takes_the_events_up_to_and_including_a_time);
    tcase_add_test(tests, at_one_time_the_lower_stream_goes_first);
    tcase_add_test(tests, stand_ins_are_in_the_result_and_not_in_the_profile);
    tcase_add_loop_test(tests, work_keeps_its_queuer_across_a_checkpoint, 0, 6);
    tcase_add_loop_test(tests, a_history_goes_on_in_steps_of_another_length, 0, 8);
    tcase_add_test(tests, a_checkpoint_that_does_not_fit_is_refused);
    return run_suite("checkpoint", tests);
}
