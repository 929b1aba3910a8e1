/* Folded events come back as they went in, a program that repeats itself repeats its bytes, and garbage is
 * safe to read. */
#include "symbolizer/unwind/folded_events.h"
#include "tests/unit/suite.h"

enum { EVENTS = 40000, FIRST_STACK = 1000 };

static struct batch batch_new(void) {
    return (struct batch){.events = g_new(struct decoded_event, 1),
                          .capacity = 1,
                          .spans = g_array_new(FALSE, FALSE, sizeof(struct event_span))};
}

static uint64_t any_number(GRand *random) {
    return ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> g_rand_int_range(random, 0, 64);
}

static void end_span(struct batch *batch, uint32_t process) {
    g_array_append_vals(batch->spans, (&(struct event_span){process, process * 3, batch->count}), 1);
}

/* Blocks are mostly reused or follow each other, as an allocator's are. */
static struct batch random_batch(GRand *random) {
    struct batch batch = batch_new();
    for (uint64_t ticks = any_number(random), top = 0x5500000000; batch.count < EVENTS;) {
        struct decoded_event event = {ticks += g_rand_boolean(random) ? any_number(random) >> 20 : 0,
                                      top,
                                      (uint64_t)g_rand_int_range(random, 0, 90),
                                      (uint32_t)g_rand_int_range(random, 0, 50),
                                      RECORD_ALLOCATE,
                                      0};
        int choice = g_rand_int_range(random, 0, 20);
        if (batch.count && choice < 13)
            event.address = batch.events[batch.count - 1 - any_number(random) % 30000 % batch.count].address;
        if (choice < 8) event = (struct decoded_event){event.ticks, event.address, .type = RECORD_FREE};
        if (choice >= 17)
            event = (struct decoded_event){event.ticks,        any_number(random),
                                           any_number(random), g_rand_int(random) / 2,
                                           RECORD_ALLOCATE,    0};
        if (choice == 19)
            event.type = (uint8_t)g_rand_int_range(random, RECORD_MAP, RECORD_TYPE_END),
            event.use = (uint8_t)choice;
        if (event.address == top) top += MAX((event.size + 23) / 16 * 16, 32);
        batch_add(&batch, event);
        if (batch.count == EVENTS || !g_rand_int_range(random, 0, 500)) end_span(&batch, g_rand_int(random));
    }
    return batch;
}

START_TEST(events_come_back) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    struct event_model *writer = event_model_new();
    for (int chunk = 0; chunk < 3; chunk++) {
        struct batch in = random_batch(random), out = batch_new();
        folded_events_write(writer, &in, FIRST_STACK, bytes);
        /* A reader need not have seen the chunks before. */
        struct event_model *reader = event_model_new();
        struct cursor cursor = cursor_over(bytes->data, bytes->len);
        folded_events_read(reader, &cursor, &out);
        ck_assert(!cursor.failed && out.count == in.count && out.spans->len == in.spans->len);
        ck_assert_mem_eq(out.spans->data, in.spans->data, in.spans->len * sizeof(struct event_span));
        size_t same = 0;
        for (const struct decoded_event *a = in.events, *b = out.events; a < in.events + in.count; a++, b++)
            same += a->ticks == b->ticks && a->address == b->address && a->size == b->size &&
                    a->type == b->type && a->use == b->use &&
                    b->stack == (a->stack ? a->stack + FIRST_STACK : 0);
        ck_assert_uint_eq(same, in.count);
        event_model_free(reader);
        batch_deinit(&in);
        batch_deinit(&out);
    }
    event_model_free(writer);
}
END_TEST

START_TEST(a_block_that_is_reused_takes_four_bytes_with_its_free) {
    struct batch batch = batch_new();
    while (batch.count < EVENTS) {
        batch_add(&batch, (struct decoded_event){5, 0x7f0012345670, 5000, 9, RECORD_ALLOCATE, 0});
        batch_add(&batch, (struct decoded_event){5, 0x7f0012345670, .type = RECORD_FREE});
    }
    end_span(&batch, 1);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    struct event_model *model = event_model_new();
    folded_events_write(model, &batch, 0, bytes);
    ck_assert_uint_le(bytes->len, EVENTS / 2 * 4 + 30);
    event_model_free(model);
    batch_deinit(&batch);
}
END_TEST

START_TEST(damage_leaves_sound_spans) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    struct event_model *model = event_model_new();
    struct batch in = random_batch(random);
    for (int round = 0; round < 10; round++) {
        folded_events_write(model, &in, 0, bytes);
        for (int i = 0; i < round; i++)
            bytes->data[any_number(random) % bytes->len] = (uint8_t)g_rand_int(random);
        struct batch out = batch_new();
        struct cursor cursor = cursor_over(bytes->data, bytes->len - !round);
        folded_events_read(model, &cursor, &out);
        ck_assert(round || cursor.failed);
        size_t end = 0;
        for (guint i = 0; i < out.spans->len; i++) {
            ck_assert_uint_gt(g_array_index(out.spans, struct event_span, i).end, end);
            end = g_array_index(out.spans, struct event_span, i).end;
        }
        ck_assert_uint_eq(end, out.count);
        batch_deinit(&out);
    }
    batch_deinit(&in);
    event_model_free(model);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("folded_events");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, events_come_back, 0, 3);
    tcase_add_test(tests, a_block_that_is_reused_takes_four_bytes_with_its_free);
    tcase_add_loop_test(tests, damage_leaves_sound_spans, 0, 3);
    return run_suite("folded_events", tests);
}
