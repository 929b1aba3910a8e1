/* What the reader makes of events that a later memtrack wrote. */
#include "symbolizer/analysis/whole_run.h"
#include "tests/unit/made_run.h"

enum { LEAF = 0x5001, INNER = 0x6001, OUTER = 0x7001, OTHER_OUTER = 0x8001, PAGE = 4096 };

static struct made_run *made;
static struct made_stream *stream;
static struct result *result;

static void start(void) {
    made = made_run_new();
    made_metadata(
        made, (struct metadata){METADATA_PROCESS, 1, 2, metadata_string("app"), .start = {10, 1, 9, 0, 0}});
    made_metadata(
        made,
        (struct metadata){METADATA_PERF_MAP_LINE, 1, 3,
                          .text = metadata_string("5000 9 leaf\n6000 9 inner\n7000 9 outer\n8000 9 other")});
    stream = &made->streams[0];
    made_thread(stream, (struct thread_record){1, 1, 100});
    made_stack(stream, LEAF, (uint64_t[]){INNER, OUTER}, 2);
    made_event(stream, (struct event){110, 0x1000, 100, 0, RECORD_ALLOCATE});
}

static void stop(void) {
    result_free(result);
    made_run_free(made);
}

static void read_run(struct analysis_options options) {
    struct profile *profile = made_run_open(made);
    struct module_store *store = module_store_new(made->run.folder, NULL);
    result = analyse(profile, store, &options, NULL);
    ck_assert_ptr_nonnull(result);
    module_store_free(store);
    profile_free(profile);
}

static void framed(uint8_t type, uint64_t ticks, const uint8_t *fields, size_t size) {
    *stream->at++ = type;
    stream->at =
        mempcpy(put_varint(put_varint(stream->at, ticks - stream->context.ticks), size), fields, size);
    stream->context.ticks = ticks;
    stream->events++;
}

/* Its fields would be allocations, if they were taken for records. */
static void unknown(uint8_t type, uint64_t ticks, size_t size) {
    uint8_t fields[300];
    memset(fields, RECORD_ALLOCATE, sizeof fields);
    framed(type, ticks, fields, size);
}

static void allocate_with_same_callers(uint64_t ticks, uint64_t address, uint64_t size) {
    made_stack(stream, LEAF, (uint64_t[]){0, 0}, 2);
    made_event(stream, (struct event){ticks, address, size, 0, RECORD_ALLOCATE});
}

static uint64_t allocated_under(const char *name) {
    uint64_t bytes = 0;
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        for (uint32_t id = site->node; id;) {
            const struct call_node *node = &g_array_index(result->nodes, struct call_node, id);
            if (!strcmp(g_array_index(result->frames, struct frame, node->frame).name, name))
                bytes += site->value[METRIC_ALLOCATED];
            id = node->parent;
        }
    }
    return bytes;
}

START_TEST(unknown_kinds_in_the_middle_of_a_chunk_change_no_total) {
    unknown(RECORD_TYPE_END, 120, 0);
    allocate_with_same_callers(130, 0x2000, 20);
    unknown(200, 140, 7);
    made_event(stream, (struct event){150, 0x2000, 0, 0, RECORD_FREE});
    unknown(UINT8_MAX, 160, 300);
    allocate_with_same_callers(170, 0x3000, 3);
    read_run((struct analysis_options){0});

    ck_assert_uint_eq(result->total[METRIC_PEAK], 120);
    ck_assert_uint_eq(result->total[METRIC_LEAKED], 103);
    ck_assert_uint_eq(result->total[METRIC_ALLOCATED], 123);
    ck_assert_uint_eq(result->total[METRIC_ALLOCATIONS], 3);
    ck_assert_uint_eq(result->total[METRIC_TEMPORARY], 1);
    ck_assert_uint_eq(result->quality.events_lost, 0);
    ck_assert_uint_eq(allocated_under("outer"), 123);
}
END_TEST

START_TEST(the_stack_of_an_unknown_kind_still_applies) {
    made_stack(stream, LEAF, (uint64_t[]){0, OTHER_OUTER}, 2);
    unknown(200, 120, 5);
    allocate_with_same_callers(130, 0x2000, 20);
    made_stack(stream, LEAF, (uint64_t[]){OUTER, 0}, 2);
    unknown(200, 140, 5);
    made_stack(stream, LEAF, (uint64_t[]){INNER, 0}, 2);
    made_event(stream, (struct event){150, 0x3000, 3, 0, RECORD_ALLOCATE});
    read_run((struct analysis_options){0});

    ck_assert_uint_eq(allocated_under("inner"), 123);
    ck_assert_uint_eq(allocated_under("outer"), 100);
    ck_assert_uint_eq(allocated_under("other"), 23);
}
END_TEST

START_TEST(the_time_of_an_unknown_kind_still_passes) {
    unknown(200, 1000, 5);
    allocate_with_same_callers(1001, 0x2000, 20);
    read_run((struct analysis_options){.from_ns = 900});

    ck_assert_uint_eq(result->total[METRIC_ALLOCATED], 20);
}
END_TEST

START_TEST(unknown_trailing_fields_are_skipped) {
    made_event(stream, (struct event){120, 77, 0, 0, RECORD_SHARE});
    uint8_t fields[32],
        *end = range_fields_write(fields, &(struct event){0, 0x10000, PAGE, PAGES_COUNTED, 0});
    made_stack(stream, LEAF, (uint64_t[]){0, 0}, 2);
    framed(RECORD_MAP_SHARED, 130, fields, (size_t)(put_varint(end, 123456789) - fields));
    made_event(stream, (struct event){140, 0x10000, 0, 0, RECORD_DETACH});
    read_run((struct analysis_options){0});

    ck_assert_uint_eq(result->total[METRIC_PEAK], 100 + PAGE);
    ck_assert_uint_eq(result->total[METRIC_LEAKED], 100);
    ck_assert_uint_eq(result->quality.events_lost, 0);
}
END_TEST

START_TEST(a_frame_that_lacks_fields_or_outruns_the_chunk_is_damage) {
    unknown(200, 120, 5);
    unknown(_i ? 200 : RECORD_DETACH, 130, 2);
    stream->at -= _i;
    read_run((struct analysis_options){0});

    ck_assert_uint_eq(result->total[METRIC_ALLOCATED], 100);
    ck_assert_uint_eq(result->quality.events_lost, 1);
}
END_TEST

START_TEST(format_1_has_no_framed_kinds) {
    made->control.version = 1;
    made_event(stream, (struct event){120, 0x10000, 0, 0, RECORD_DETACH});
    allocate_with_same_callers(130, 0x2000, 20);
    read_run((struct analysis_options){0});

    ck_assert_uint_eq(result->total[METRIC_ALLOCATED], 100);
    ck_assert_uint_eq(result->quality.events_lost, 2);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("framed_events");
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, unknown_kinds_in_the_middle_of_a_chunk_change_no_total);
    tcase_add_test(tests, the_stack_of_an_unknown_kind_still_applies);
    tcase_add_test(tests, the_time_of_an_unknown_kind_still_passes);
    tcase_add_test(tests, unknown_trailing_fields_are_skipped);
    tcase_add_loop_test(tests, a_frame_that_lacks_fields_or_outruns_the_chunk_is_damage, 0, 2);
    tcase_add_test(tests, format_1_has_no_framed_kinds);
    return run_suite("framed_events", tests);
}
