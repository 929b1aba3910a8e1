/* Replaying the changes to an interpreter's frames gives the frames, and tells how far up they have changed.
 */
#include "preload/record/recorder.h"
#include "preload/record/script_frames.h"
#include "preload/record/script_names.h"
#include "symbolizer/unwind/stack_image.h"
#include "tests/unit/suite.h"

enum { STEPS = 500, RECORD_BYTES = 2000, TOP = 1 << 30 };

static GString *announced;

void recorder_put_metadata(struct writer *writer G_GNUC_UNUSED, struct metadata *metadata) {
    g_string_append_printf(announced, "%.*s\n", (int)metadata->text.size, metadata->text.data);
}

struct replay {
    struct entry_sink sink;
    struct stack_image image;
    uint8_t entries[RECORD_BYTES];
};

static uint8_t *end_record(struct entry_sink *sink, uint8_t *at) {
    struct replay *replay = (struct replay *)sink;
    struct cursor cursor =
        cursor_over(replay->entries, (size_t)(stack_entry_write(at, ENTRIES_END) - replay->entries));
    stack_image_read_entries(&replay->image, &cursor);
    ck_assert(!cursor.failed);
    return replay->entries;
}

/* Outermost first. Few values, so that a new frame often equals the old one in part. */
static void change_frames(GRand *random, GArray *frames) {
    int most = g_rand_int_range(random, 0, 30) ? 4 : SCRIPT_DEPTH_MAX;
    guint dropped = (guint)g_rand_int_range(random, 0, most);
    g_array_set_size(frames, frames->len - MIN(frames->len, dropped));
    for (int left = g_rand_int_range(random, 0, most); left && frames->len < SCRIPT_DEPTH_MAX; left--) {
        uint64_t outer =
            frames->len ? g_array_index(frames, struct script_frame, frames->len - 1).anchor : TOP;
        struct script_frame frame = {(uint64_t)g_rand_int_range(random, 1, 3),
                                     outer - (g_rand_boolean(random) ? 256 : 0),
                                     (uint32_t)g_rand_int_range(random, 0, 2)};
        g_array_append_val(frames, frame);
    }
}

static bool is_equal(const struct script_frame *a, const struct script_frame *b) {
    return (a->name | SCRIPT_NAME_BIT) == (b->name | SCRIPT_NAME_BIT) && a->anchor == b->anchor &&
           a->line == b->line;
}

START_TEST(the_changes_replay_to_the_frames) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct script_frame));
    g_autofree struct script_frames *writer = g_new0(struct script_frames, 1);
    struct replay replay = {.sink = {replay.entries + RECORD_BYTES - ENTRY_BYTES_MAX, end_record}};
    stack_image_init(&replay.image, 0);
    for (int step = 0; step < STEPS; step++) {
        g_autoptr(GArray) before = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(struct script_frame)),
                                                       frames->data, frames->len);
        change_frames(random, frames);
        const struct script_frame *old = (void *)before->data, *now = (void *)frames->data;
        writer->read_count = frames->len;
        for (guint i = 0; i < frames->len; i++) writer->read[frames->len - 1 - i] = now[i];
        end_record(&replay.sink, script_frames_put(writer, replay.entries, &replay.sink));

        ck_assert_uint_eq(replay.image.script_count, frames->len);
        for (guint i = 0; i < frames->len; i++)
            if (!is_equal(&replay.image.scripts[i], &now[i])) ck_abort_msg("frame %u differs", i);
        guint same = 0;
        while (same < MIN(before->len, frames->len) && is_equal(&old[same], &now[same])) same++;
        ck_assert_uint_eq(replay.image.scripts_unchanged, same);
        uint64_t highest =
            MAX(same < before->len ? old[same].anchor + 1 : 0, same < frames->len ? now[same].anchor + 1 : 0);
        ck_assert_uint_eq(replay.image.changed_below, highest);
        stack_image_settle(&replay.image);
    }
    stack_image_deinit(&replay.image);
}
END_TEST

START_TEST(a_name_is_announced_once) {
    announced = g_string_new(NULL);
    uint64_t name = script_frames_name(NULL, "py::f:a.py");
    g_autofree char *line = g_strdup_printf("%" G_GINT64_MODIFIER "x 1 py::f:a.py\n", name | SCRIPT_NAME_BIT);
    ck_assert_uint_eq(script_frames_name(NULL, "py::f:a.py"), name);
    ck_assert_str_eq(announced->str, line);
    ck_assert_uint_ne(script_frames_name(NULL, "py::f:b.py"), name);
}
END_TEST

START_TEST(an_entry_for_a_frame_that_is_not_there_is_damage) {
    const enum stack_control controls[] = {CONTROL_SCRIPTS_KEPT, CONTROL_SCRIPT_ANCHOR, CONTROL_SCRIPT_LINE};
    uint64_t entries[] = {stack_entry(ENTRY_CONTROL, controls[_i], 1), ENTRIES_END};
    struct stack_image image;
    stack_image_init(&image, 0);
    struct cursor cursor = cursor_over(entries, sizeof entries);
    stack_image_read_entries(&image, &cursor);
    ck_assert(cursor.failed);
    stack_image_deinit(&image);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("script frames");
    tcase_add_loop_test(cases, the_changes_replay_to_the_frames, 0, 5);
    tcase_add_test(cases, a_name_is_announced_once);
    tcase_add_loop_test(cases, an_entry_for_a_frame_that_is_not_there_is_damage, 0, 3);
    return run_suite("script frames", cases);
}
