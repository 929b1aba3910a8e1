#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/ring.h"
#include "tests/unit/suite.h"

enum { SEGMENT_BYTES = 1 << 18 };

static _Alignas(struct segment) uint8_t memory[SEGMENT_BYTES];
static const struct lane lane = {memory, 1, SEGMENT_BYTES, 0, LANE_EVENTS};
static uint8_t copy[SEGMENT_BYTES];

/* The label, the count of events and every byte all tell the sequence number. */
static struct segment *fill(uint64_t sequence, uint32_t size) {
    struct segment *segment = lane_segment(&lane, 0);
    segment->committed = 0;
    segment->label = (struct segment_label){.first_ticks = sequence};
    segment->state = sequence << 2 | SEGMENT_OPEN;
    memset(segment->data, (uint8_t)sequence, size);
    segment->committed = sequence << 32 | size;
    segment->state = sequence << 2 | SEGMENT_SEALED;
    return segment;
}

START_TEST(a_reader_gets_the_committed_part_until_it_is_released) {
    struct segment *segment = fill(7, 100);
    struct segment_view view;
    ck_assert(segment_read(&lane, segment, copy, &view));
    ck_assert(view.size == 100 && view.events == 7 && view.label.first_ticks == 7);
    ck_assert(view.data == copy && copy[99] == 7 && copy[100] == 0);
    segment_release(segment, &view);
    ck_assert(!segment_read(&lane, segment, copy, &view));
}
END_TEST

START_TEST(a_late_release_spares_the_next_use) {
    struct segment *segment = fill(1, 10);
    struct segment_view late, view;
    ck_assert(segment_read(&lane, segment, copy, &late));
    segment_release(segment, &late);
    fill(2, 10);
    segment_release(segment, &late);
    ck_assert(segment_read(&lane, segment, copy, &view));
    ck_assert_uint_eq(segment_sequence(view.state), 2);
}
END_TEST

START_TEST(a_size_beyond_the_segment_is_refused) {
    struct segment *segment = fill(1, (uint32_t)lane_capacity(&lane));
    struct segment_view view;
    ck_assert(segment_read(&lane, segment, copy, &view));
    segment->committed++;
    ck_assert(!segment_read(&lane, segment, copy, &view));
}
END_TEST

static uint8_t *guarded_page;

static void reuse_during_the_copy(int signal G_GNUC_UNUSED) {
    mprotect(guarded_page, getpagesize(), PROT_READ | PROT_WRITE);
    lane_segment(&lane, 0)->state = 0;
    fill(2, (uint32_t)lane_capacity(&lane));
}

/* The copy faults halfway, and the handler acts as the ring's owner. */
START_TEST(a_copy_never_mixes_two_uses_of_a_segment) {
    struct segment *segment = fill(1, (uint32_t)lane_capacity(&lane));
    uint8_t *target = mmap(NULL, SEGMENT_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    guarded_page = target + SEGMENT_BYTES / 2;
    ck_assert_int_eq(mprotect(guarded_page, getpagesize(), PROT_NONE), 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = reuse_during_the_copy}, NULL);
    struct segment_view view;
    ck_assert(segment_read(&lane, segment, target, &view));
    ck_assert(segment_sequence(view.state) == 2 && view.label.first_ticks == 2 && view.events == 2);
    ck_assert_mem_eq(target, segment->data, lane_capacity(&lane));
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("ring");
    tcase_add_test(tests, a_reader_gets_the_committed_part_until_it_is_released);
    tcase_add_test(tests, a_late_release_spares_the_next_use);
    tcase_add_test(tests, a_size_beyond_the_segment_is_refused);
    tcase_add_test(tests, a_copy_never_mixes_two_uses_of_a_segment);
    return run_suite("ring", tests);
}
