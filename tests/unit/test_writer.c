/* The real writer, drain and reader: however they interleave or die, each finished record is read once. */
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "preload/process/isolated_call.h"
#include "preload/process/process.h"
#include "preload/process/run_folder.h"
#include "preload/process/sandbox.h"
#include "preload/record/writer.h"
#include "symbolizer/profile/chunks.h"
#include "tests/unit/test_rings.h"

enum { SEEDS = 12, STEPS = 4000, OWNERS = 3, DRAINERS = 2, BURST_MAX = 120, RECORDS_MAX = STEPS * BURST_MAX };

/* What the writer needs of the rest of the preload. */
struct process process;
static int folder_error;

int isolated_call(int (*work)(void *), void *argument) { return work(argument); }
void sandbox_check_now(uint64_t patience_ms G_GNUC_UNUSED) {}

int run_folder_find(struct run *out) {
    *out = run;
    return folder_error;
}

/* Each record has a serial number, and this says which process finished it. */
static uint32_t finished_by[RECORDS_MAX], serials;

struct owner {
    struct writer writer;
    uint32_t process;
    int ring;
};

static void *ring_memory[OWNERS];

static void set_up_rings(void) {
    set_up();
    process.run = run;
    ck_assert_int_eq(ring_file_grow(&run, &ring_file, OWNERS), 0);
    for (int ring = 0; ring < OWNERS; ring++) ring_memory[ring] = ring_file_map_ring(&run, &ring_file, ring);
}

/* A new process, which knows nothing but what is in the ring file. */
static void start_owner(struct owner *owner) {
    process.identity = (struct process_identity){.id = ++run.control->processes};
    *owner = (struct owner){.process = process.identity.id,
                            .ring = ring_file_claim(&ring_file, &process.identity, 1)};
    ck_assert(owner->ring >= 0 && owner->ring < OWNERS);
    writer_attach(&owner->writer, &ring_file, owner->ring, ring_memory[owner->ring], 1, serials);
}

static void replace_owner(struct owner *owner) {
    ring_file_unclaim(&ring_file, owner->ring);
    start_owner(owner);
}

static uint64_t address_of(uint64_t serial) { return serial * 0x9e3779b97f4a7c15; }

/* Leaves the event uncommitted. */
static bool begin_event(struct writer *writer) {
    if (!writer_has_room(writer) && !writer_advance(writer)) return false;
    serials++;
    struct event event = {serials, address_of(serials), serials, .type = RECORD_ALLOCATE};
    writer->events.at = event_write(writer->events.at, &writer->context, &event);
    writer->events.events++;
    return true;
}

static void write_events(struct owner *owner, int count) {
    for (; count > 0 && begin_event(&owner->writer); count--) {
        lane_commit(&owner->writer.events);
        finished_by[serials] = owner->process;
    }
}

static void write_metadata(struct owner *owner, size_t size) {
    static const char text[1000];
    struct metadata metadata = {
        .kind = METADATA_WARNING, .process = owner->process, .ticks = ++serials, .text = {text, size}};
    if (writer_metadata(&owner->writer, &metadata)) finished_by[serials] = owner->process;
}

static uint32_t read_from[RECORDS_MAX];

/* Check's assertions cost a system call even when they hold. */
static void note_record(uint64_t serial, uint32_t process_id) {
    if (serial > serials || read_from[serial])
        ck_abort_msg("record %u is made up, or came twice", (unsigned)serial);
    read_from[serial] = process_id;
}

static void note_metadata(const struct metadata *metadata, void *unused G_GNUC_UNUSED) {
    note_record(metadata->ticks, metadata->process);
}

static void read_events(struct cursor bytes, const struct chunk_header *header) {
    static struct event_context context;
    static uint32_t process_id;
    if (!(header->label.links & LINKED_TO_PREVIOUS)) process_id = 0;
    uint32_t events = 0;
    ck_assert_ptr_nonnull(bytes.at);
    while (cursor_left(&bytes)) {
        enum record_type type = cursor_u8(&bytes);
        if (type == RECORD_THREAD) {
            process_id = thread_record_read(&bytes, &context).process;
            continue;
        }
        struct event event = event_read(&bytes, &context, type);
        if (!process_id || event.ticks != event.size || event.address != address_of(event.size))
            ck_abort_msg("a record after %u is garbled", events);
        note_record(event.size, process_id);
        events++;
    }
    ck_assert(!bytes.failed && events == header->events);
}

static void read_run(void) {
    memset(read_from, 0, sizeof read_from);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct chunk_index index;
    chunk_index_init(&index, run.folder, run.control, warnings);
    ck_assert(!warnings->len && !index.missing_chunks);
    struct chunk_reader *reader = chunk_reader_new();
    for (guint i = 0; i < index.chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(index.chunks, struct chunk, i);
        struct cursor bytes;
        if (!chunk->copies) continue;
        ck_assert(chunk_load(reader, chunk, &bytes));
        if (chunk->header.kind == LANE_EVENTS)
            read_events(bytes, &chunk->header);
        else
            metadata_read(bytes.at, cursor_left(&bytes), note_metadata, NULL);
    }
    chunk_reader_free(reader);
    chunk_index_deinit(&index);
}

static void assert_finished_records_are_read_once(void) {
    read_run();
    for (uint32_t serial = 1; serial <= serials; serial++)
        if (read_from[serial] != finished_by[serial])
            ck_abort_msg("record %u was finished by process %u, and read as from %u", serial,
                         finished_by[serial], read_from[serial]);
}

/* A collector, which takes three steps for a segment: copy, write and release. */
struct drainer {
    enum { IDLE, HAS_COPIED, HAS_WRITTEN } phase;
    struct lane lane;
    struct segment *segment;
    struct segment_view view;
    uint8_t copy[1 << 16];
};

static const char *collector_file(char path[PATH_MAX]) {
    run_path(&run, CHUNK_FILE_PREFIX "ffffffff-0", path);
    return path;
}

/* Returns the size of the whole chunk. */
static size_t write_chunk(const struct drainer *drainer, size_t bytes_cut_off) {
    static struct drain *drain;
    if (!drain) drain = drain_new(sizeof drainer->copy, RAW_LEVEL);
    char path[PATH_MAX];
    struct stat before = {0}, after;
    stat(collector_file(path), &before);
    ck_assert_int_eq(drain_write(drain, &run, &(struct chunk_file){CHUNK_FILE_PREFIX, COLLECTOR_STREAM, 0},
                                 &drainer->lane, &drainer->view),
                     0);
    ck_assert_int_eq(stat(path, &after), 0);
    size_t size = (size_t)(after.st_size - before.st_size);
    ck_assert_int_eq(truncate(path, after.st_size - (off_t)(bytes_cut_off % size)), 0);
    return size;
}

static void step_drainer(struct drainer *drainer, GRand *random) {
    bool is_killed = g_rand_int_range(random, 0, 8) == 0;
    if (drainer->phase == IDLE) {
        int ring = g_rand_int_range(random, 0, OWNERS);
        drainer->lane =
            ring_file_lane(&ring_file, ring, ring_memory[ring], g_rand_int_range(random, 0, LANE_COUNT));
        drainer->segment = lane_segment(&drainer->lane, g_rand_int(random) % drainer->lane.segments);
        if (!segment_read(&drainer->lane, drainer->segment, drainer->copy, &drainer->view) ||
            segment_phase(drainer->view.state) != SEGMENT_SEALED)
            return;
    } else if (drainer->phase == HAS_COPIED) {
        write_chunk(drainer, is_killed ? g_rand_int(random) : 0);
    } else {
        segment_release(drainer->segment, &drainer->view);
    }
    drainer->phase = is_killed || drainer->phase == HAS_WRITTEN ? IDLE : drainer->phase + 1;
}

static void step_owner(struct owner *owner, GRand *random) {
    struct writer *writer = &owner->writer;
    process.identity.id = owner->process;
    /* As if the pause after a failed drain were over, so that the seed alone decides what happens. */
    writer->events.retry_at_ns = writer->metadata_lane.retry_at_ns = 0;
    switch (g_rand_int_range(random, 0, 12)) {
    case 0: /* killed in the middle of a record */
        begin_event(writer);
        replace_owner(owner);
        break;
    case 1: /* a signal handler jumped out of one */
        begin_event(writer);
        writer_restart(writer);
        break;
    case 2:
        if (writer->events.segment) writer_continue(writer);
        break;
    case 3:
    case 4:
        write_metadata(owner, g_rand_int_range(random, 0, 1000));
        break;
    default:
        write_events(owner, g_rand_int_range(random, 1, BURST_MAX));
    }
}

START_TEST(any_interleaving_gives_each_finished_record_once) {
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    static struct owner owners[OWNERS];
    static struct drainer drainers[DRAINERS];
    for (int i = 0; i < OWNERS; i++) start_owner(&owners[i]);
    /* From a collector that is absent to one that keeps up. */
    double draining = (double)_i / SEEDS;
    for (int step = 1; step <= STEPS; step++) {
        if (g_rand_int_range(random, 0, 100) == 0)
            folder_error = g_rand_int_range(random, 0, 4) ? 0 : -ENOSPC;
        if (g_rand_double(random) < draining)
            step_drainer(&drainers[g_rand_int_range(random, 0, DRAINERS)], random);
        else
            step_owner(&owners[g_rand_int_range(random, 0, OWNERS)], random);
        if (step % (STEPS / 4) == 0) assert_finished_records_are_read_once();
    }
    for (int ring = 0; ring < OWNERS; ring++)
        ck_assert_uint_gt(ring_file.header->owners[ring].next_sequence[LANE_EVENTS], EVENT_SEGMENTS);
}
END_TEST

START_TEST(a_ring_that_cannot_be_drained_keeps_its_records_and_says_why) {
    static struct owner owner;
    start_owner(&owner);
    folder_error = -EACCES;
    write_events(&owner, RECORDS_MAX / 2);
    ck_assert_uint_eq(*owner.writer.events.next_sequence, EVENT_SEGMENTS);
    ck_assert_uint_eq(run.control->loss_errno, EACCES);
    assert_finished_records_are_read_once();
}
END_TEST

START_TEST(a_chunk_that_exactly_fills_the_rest_of_a_torn_one_is_found) {
    static struct owner owner;
    start_owner(&owner);
    struct drainer *drainers = g_new0(struct drainer, 2);
    for (int i = 0; i < 2; i++) {
        write_events(&owner, i ? 1 : 100);
        drainers[i] =
            (struct drainer){.lane = owner.writer.events.lane, .segment = owner.writer.events.segment};
        ck_assert(writer_advance(&owner.writer));
        ck_assert(segment_read(&drainers[i].lane, drainers[i].segment, NULL, &drainers[i].view));
    }
    size_t small_size = write_chunk(&drainers[1], 0);
    char path[PATH_MAX];
    ck_assert_int_eq(truncate(collector_file(path), 0), 0);
    ck_assert_uint_gt(write_chunk(&drainers[0], small_size), small_size);
    write_chunk(&drainers[1], 0);
    segment_release(drainers[1].segment, &drainers[1].view);
    g_free(drainers);
    assert_finished_records_are_read_once();
}
END_TEST

static GBytes *shared_state(int ring) {
    GByteArray *state = g_byte_array_new();
    g_byte_array_append(state, ring_memory[ring], (guint)ring_file_ring_bytes(&ring_file.geometry));
    g_byte_array_append(state, (const uint8_t *)&ring_file.header->owners[ring], sizeof(struct ring_owner));
    return g_byte_array_free_to_bytes(state);
}

/*
 * A child moves to a new segment and writes an event, one instruction at a time. It is killed once it has
 * changed the shared memory so many times. Returns whether it got through before that.
 */
static bool kill_after_changes(struct owner *owner, guint changes) {
    pid_t child = fork();
    if (!child) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0)) _exit(1);
        pid_t self = getpid();
        kill(self, SIGSTOP);
        writer_advance(&owner->writer);
        write_events(owner, 1);
        kill(self, SIGSTOP);
        _exit(1);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
    bool is_through = false;
    while (changes && !is_through) {
        g_autoptr(GBytes) before = shared_state(owner->ring);
        is_through = ptrace(PTRACE_SINGLESTEP, child, 0, 0) || waitpid(child, &status, 0) != child ||
                     WSTOPSIG(status) != SIGTRAP;
        g_autoptr(GBytes) after = shared_state(owner->ring);
        changes -= !g_bytes_equal(before, after);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    ck_assert(!is_through || WSTOPSIG(status) == SIGSTOP);
    return is_through;
}

START_TEST(a_kill_at_any_point_of_a_change_of_segment_loses_no_other_record) {
    static struct owner owner;
    static struct drainer drainer;
    start_owner(&owner);
    kill(getpid(), 0); /* or the child would step through the loader's binding of it */
    GArray *in_doubt = g_array_new(FALSE, FALSE, sizeof serials);
    for (bool is_through = false; !is_through;) {
        write_events(&owner, 2);
        drainer.lane = owner.writer.events.lane;
        for (uint32_t i = 0; i < EVENT_SEGMENTS; i++) {
            struct segment *segment = lane_segment(&drainer.lane, i);
            if (segment == owner.writer.events.segment ||
                !segment_read(&drainer.lane, segment, NULL, &drainer.view))
                continue;
            write_chunk(&drainer, 0);
            segment_release(segment, &drainer.view);
        }
        is_through = kill_after_changes(&owner, in_doubt->len);
        finished_by[++serials] = owner.process;
        g_array_append_val(in_doubt, serials);
        replace_owner(&owner);
    }
    /* The first child's event must be absent and the last one's present. The others may be either. */
    read_run();
    for (guint i = 0; i + 1 < in_doubt->len; i++) {
        uint32_t serial = g_array_index(in_doubt, uint32_t, i);
        if (i == 0 || !read_from[serial]) finished_by[serial] = 0;
    }
    g_array_unref(in_doubt);
    assert_finished_records_are_read_once();
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("writer");
    tcase_add_checked_fixture(tests, set_up_rings, tear_down);
    tcase_add_loop_test(tests, any_interleaving_gives_each_finished_record_once, 0, SEEDS);
    tcase_add_test(tests, a_ring_that_cannot_be_drained_keeps_its_records_and_says_why);
    tcase_add_test(tests, a_chunk_that_exactly_fills_the_rest_of_a_torn_one_is_found);
    tcase_add_test(tests, a_kill_at_any_point_of_a_change_of_segment_loses_no_other_record);
    return run_suite("writer", tests);
}
