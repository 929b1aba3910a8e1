#include <errno.h>
#include <sys/wait.h>

#include "tests/unit/test_rings.h"

static struct process_identity own_identity(uint32_t id) {
    return (struct process_identity){id, (uint32_t)getpid(), pid_namespace_id()};
}

static int claim_as(struct process_identity process) {
    return ring_file_claim(&ring_file, &process, (uint32_t)gettid());
}

START_TEST(only_rings_with_disk_space_are_handed_out) {
    char path[PATH_MAX];
    for (int ring = 0; ring < RINGS; ring++) {
        ck_assert_int_eq(claim_as(own_identity(1)), -EAGAIN);
        ck_assert_int_eq(ring_file_grow(&run, &ring_file, ring + 1), 0);
        ck_assert_int_eq(claim_as(own_identity(1)), ring);
        struct stat status;
        ck_assert_int_eq(stat(ring_file_path(&run, 0, path), &status), 0);
        ck_assert_uint_eq(status.st_size, ring_file_ring_offset(&ring_file.geometry, ring + 1));
    }
    ck_assert_int_eq(ring_file_grow(&run, &ring_file, RINGS + 1), 0);
    ck_assert_int_eq(claim_as(own_identity(1)), -ENOSPC);
    /* A full file is searched whole. */
    for (int ring = 0; ring < RINGS; ring++) {
        ring_file_unclaim(&ring_file, ring);
        ck_assert_int_eq(claim_as(own_identity(1)), ring);
    }
}
END_TEST

START_TEST(a_ring_passes_on_only_when_its_process_has_ended) {
    ck_assert_int_eq(ring_file_grow(&run, &ring_file, 1), 0);
    pid_t child = fork();
    if (!child) _exit(claim_as(own_identity(2)) || raise(SIGSTOP));
    int status;
    ck_assert(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    int while_alive = claim_as(own_identity(1));
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    ck_assert_int_eq(while_alive, -EAGAIN);

    /* From another pid namespace its end cannot be seen. */
    struct process_identity outsider = own_identity(3);
    outsider.pid_namespace++;
    ck_assert_int_eq(claim_as(outsider), -EAGAIN);
    ck_assert_int_eq(claim_as(own_identity(1)), 0);
    /* The same pid under a new id has called exec. */
    ck_assert_int_eq(claim_as(own_identity(4)), 0);
}
END_TEST

static void *claim_in_thread(void *tid) {
    *(pid_t *)tid = gettid();
    return GINT_TO_POINTER(claim_as(own_identity(1)));
}

START_TEST(a_ring_passes_on_when_its_thread_has_ended) {
    ck_assert_int_eq(ring_file_grow(&run, &ring_file, 2), 0);
    pid_t tid = 0;
    ck_assert_int_eq(GPOINTER_TO_INT(g_thread_join(g_thread_new("owner", claim_in_thread, &tid))), 0);
    while (!tgkill(getpid(), tid, 0)) g_thread_yield(); /* a join can return just before the end */
    ck_assert_int_eq(claim_as(own_identity(1)), 0);
    ck_assert_int_eq(claim_as(own_identity(1)), 1);
}
END_TEST

enum { CONTENDERS = 4, TURNS = 5000 };
static atomic_int holders[RINGS], shared_turns;

static void *contend(void *unused) {
    for (int turn = 0; turn < TURNS;) {
        int ring = claim_as(own_identity(1));
        if (ring < 0) continue;
        shared_turns += holders[ring]++ != 0;
        shared_turns += (uint32_t)ring_file.header->owners[ring].claim != (uint32_t)gettid();
        holders[ring]--;
        ring_file_unclaim(&ring_file, ring);
        turn++;
    }
    return unused;
}

START_TEST(no_ring_has_two_owners) {
    ck_assert_int_eq(ring_file_grow(&run, &ring_file, CONTENDERS), 0);
    GThread *threads[CONTENDERS];
    for (int i = 0; i < CONTENDERS; i++) threads[i] = g_thread_new("contender", contend, NULL);
    for (int i = 0; i < CONTENDERS; i++) g_thread_join(threads[i]);
    ck_assert_int_eq(shared_turns, 0);
}
END_TEST

START_TEST(both_ways_of_mapping_give_the_same_segments_and_none_overlap) {
    ck_assert_int_eq(ring_file_grow(&run, &ring_file, 3), 0);
    for (int is_reading = 0; is_reading < 2; is_reading++) {
        uint8_t mark = 0;
        for (uint32_t ring = 0; ring < 3; ring++) {
            void *memory = is_reading ? ring_file_map_ring_beside_header(&ring_file, ring)
                                      : ring_file_map_ring(&run, &ring_file, ring);
            ck_assert_ptr_nonnull(memory);
            for (int kind = 0; kind < LANE_COUNT; kind++) {
                struct lane lane = ring_file_lane(&ring_file, ring, memory, kind);
                for (uint32_t i = 0; i < lane.segments; i++) {
                    uint8_t *bytes = (uint8_t *)lane_segment(&lane, i);
                    mark++;
                    if (!is_reading) memset(bytes, mark, lane.segment_bytes);
                    ck_assert(bytes[0] == mark && bytes[lane.segment_bytes - 1] == mark);
                }
            }
        }
    }
}
END_TEST

static bool is_accepted(struct ring_file_geometry geometry) {
    struct ring_file_header header = {0};
    memcpy(&header, &geometry, sizeof geometry);
    return ring_file_read_geometry(&header, &geometry);
}

START_TEST(an_impossible_geometry_is_refused) {
    ck_assert(is_accepted((struct ring_file_geometry){126, 4, {4, 1024}}));
    ck_assert(!is_accepted((struct ring_file_geometry){127, 4, {4, 4}}));
    ck_assert(!is_accepted((struct ring_file_geometry){RING_FILE_RINGS_MAX + 1, 64, {4, 4}}));
    ck_assert(!is_accepted((struct ring_file_geometry){1, 4, {3, 4}}));
    ck_assert(!is_accepted((struct ring_file_geometry){1, 4, {4, 1025}}));
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("ring_file");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, only_rings_with_disk_space_are_handed_out);
    tcase_add_test(tests, a_ring_passes_on_only_when_its_process_has_ended);
    tcase_add_test(tests, a_ring_passes_on_when_its_thread_has_ended);
    tcase_add_test(tests, no_ring_has_two_owners);
    tcase_add_test(tests, both_ways_of_mapping_give_the_same_segments_and_none_overlap);
    tcase_add_test(tests, an_impossible_geometry_is_refused);
    return run_suite("ring_file", tests);
}
