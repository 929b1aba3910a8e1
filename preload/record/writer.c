#include "preload/record/writer.h"

#include <errno.h>

#include "preload/process/isolated_call.h"
#include "preload/process/process.h"
#include "preload/process/run_folder.h"
#include "preload/process/sandbox.h"

enum { RETRY_MS = 100, WAIT_US = 200, PATIENCE_MS = 5000, SEGMENTS_CONTINUED_MAX = 64 };

static struct drain *_Atomic spare_drain;

struct drain_job {
    struct writer *writer;
    const struct lane *lane;
    struct segment *segment;
};

static int drain_segment(void *data) {
    const struct drain_job *job = data;
    struct segment_view view;
    if (!segment_read(job->lane, job->segment, NULL, &view)) return 0;
    if (job->lane->kind == LANE_EVENTS && process.run.control->fullness) return -EDQUOT;
    struct run run;
    int error = run_folder_find(&run);
    if (error) return error;

    if (!run.control->max_size)
        ring_file_grow_ring(&run, job->writer->ring_file, job->writer->ring, job->writer->events.lane.memory);
    struct drain *drain = atomic_exchange(&spare_drain, NULL);
    if (drain && drain_capacity(drain) < view.size) {
        drain_free(drain);
        drain = NULL;
    }
    if (!drain &&
        !(drain = drain_new(job->writer->events.lane.segment_bytes + job->lane->segment_bytes, RAW_LEVEL)))
        return -ENOMEM;
    error = drain_write(drain, &run, &job->writer->file, job->lane, &view);
    /* The folder can be renamed after it was found. */
    if (error == -ENOENT && !(error = run_folder_find(&run)))
        error = drain_write(drain, &run, &job->writer->file, job->lane, &view);
    if (!error && job->lane->kind == LANE_METADATA) process.run.control->own_metadata_drains++;
    if (!error) segment_release(job->segment, &view);
    drain_free(atomic_exchange(&spare_drain, drain));
    return error;
}

/* Returns a free segment if there is one, and otherwise the newest: a collector starts with the oldest. */
static struct segment *best_segment(const struct lane *lane, uint32_t *free_count) {
    struct segment *newest = NULL, *vacant = NULL;
    uint64_t newest_state = 0;
    *free_count = 0;
    for (uint32_t i = 0; i < lane->segments; i++) {
        uint64_t state = lane_segment(lane, i)->state;
        if (!state && ++*free_count == 1) vacant = lane_segment(lane, i);
        if (state <= newest_state) continue;
        newest_state = state;
        newest = lane_segment(lane, i);
    }
    return vacant ? vacant : newest;
}

/* A process that has dropped its privileges or met a limit depends on the collector. */
static struct segment *await_collector(const struct lane *lane) {
    for (uint64_t deadline = sys_deadline(PATIENCE_MS); sys_coarse_ns() < deadline &&
                                                        run_has_collector(process.run.control) &&
                                                        process.run.control->fullness != RUN_IS_FULL;) {
        uint32_t free_count;
        struct segment *segment = best_segment(lane, &free_count);
        if (free_count) return segment;
        sys_sleep_us(WAIT_US);
    }
    return NULL;
}

static struct segment *obtain_segment(struct writer *writer, struct lane_writer *lane) {
    struct run_control *control = process.run.control;
    /* A new lane's other segments are not even looked at, which would make them resident. */
    uint32_t free_count = 1;
    struct segment *segment =
        *lane->next_sequence ? best_segment(&lane->lane, &free_count) : lane_segment(&lane->lane, 0);
    bool stalled = lane->retry_at_ns && sys_coarse_ns() < lane->retry_at_ns;
    if (!stalled && control->collector_beat_ns) sys_signal(&control->doorbell);
    if (free_count) return segment;
    if (stalled) return NULL;

    sandbox_check_now(SANDBOX_PATIENCE_MS);
    int error = isolated_call(drain_segment, &(struct drain_job){writer, &lane->lane, segment});
    if (!error || (segment = await_collector(&lane->lane))) return segment;
    control->loss_errno = (uint32_t)-error;
    lane->retry_at_ns = sys_deadline(RETRY_MS);
    return NULL;
}

static void resume_segment(struct writer *writer, struct lane_writer *lane, struct segment *segment) {
    uint64_t committed = segment->committed;
    lane->segment = segment;
    lane->events = committed >> 32;
    lane->at = segment->data + (uint32_t)committed;
    size_t capacity = ring_is_small(writer->ring_file, writer->ring, writer->events.lane.memory)
                          ? small_segment_bytes(lane->lane.kind) - sizeof *segment
                          : lane_capacity(&lane->lane);
    lane->end = segment->data + capacity;
    /* A stack that runs over into the next segment keeps both from being folded. */
    if (lane == &writer->events) writer->margin = capacity / 8;
}

static bool next_segment(struct writer *writer, struct lane_writer *lane, uint64_t ticks, bool continues) {
    if (lane->segment && continues) lane->segment->label.links |= LINKED_TO_NEXT;
    if (lane->segment) lane->segment->state += SEGMENT_SEALED - SEGMENT_OPEN;
    lane->segment = NULL;
    lane->at = lane->end = NULL;
    struct segment *segment = obtain_segment(writer, lane);
    if (!segment) return false;
    lane->retry_at_ns = 0;
    segment->committed = 0;
    segment->label = (struct segment_label){ticks, process.identity.id, continues ? LINKED_TO_PREVIOUS : 0};
    segment->state = *lane->next_sequence << 2 | SEGMENT_OPEN;
    ++*lane->next_sequence;
    resume_segment(writer, lane, segment);
    return true;
}

static void attach_lane(struct writer *writer, struct lane_writer *lane, struct lane shared,
                        uint64_t *next_sequence) {
    *lane = (struct lane_writer){.lane = shared, .next_sequence = next_sequence};
    for (uint32_t i = 0; *next_sequence && i < shared.segments; i++) {
        struct segment *segment = lane_segment(&shared, i);
        uint64_t state = segment->state;
        if (segment_phase(state) != SEGMENT_OPEN) continue;
        *next_sequence = segment_sequence(state) + 1;
        resume_segment(writer, lane, segment);
    }
}

void writer_attach(struct writer *writer, struct ring_file *ring_file, uint32_t ring, void *memory,
                   uint32_t thread, uint64_t ticks) {
    struct ring_owner *owner = &ring_file->header->owners[ring];
    writer->ring_file = ring_file;
    writer->ring = ring;
    writer->shortcuts = NULL;
    writer->margin = EVENT_BYTES_MAX;
    attach_lane(writer, &writer->events, ring_file_lane(ring_file, ring, memory, LANE_EVENTS),
                &owner->next_sequence[LANE_EVENTS]);
    attach_lane(writer, &writer->metadata_lane, ring_file_lane(ring_file, ring, memory, LANE_METADATA),
                &owner->next_sequence[LANE_METADATA]);
    writer->thread = thread;
    writer->file = (struct chunk_file){CHUNK_FILE_PREFIX, writer->events.lane.stream, writer->file.part};
    writer->next_clock_ticks = 0;
    writer->code_generation = 0;
    writer->context.ticks = ticks;
    writer_restart(writer);
}

static void put_thread_record(struct writer *writer) {
    struct thread_record record = {process.identity.id, writer->thread, writer->context.ticks};
    writer->events.at = thread_record_write(writer->events.at, &writer->context, record);
    writer->registers = (struct registers){{0}};
    writer->stack_top = 0;
    writer->chain_length = writer->scripts.known_count = 0;
    shadow_forget(&writer->shadow);
    lane_commit(&writer->events);
}

static bool start_independent_segment(struct writer *writer) {
    if (!next_segment(writer, &writer->events, writer->context.ticks, false)) return false;
    writer->segments_continued = 0;
    put_thread_record(writer);
    return true;
}

bool writer_restart(struct writer *writer) {
    struct lane_writer *lane = &writer->events;
    if (lane->segment) resume_segment(writer, lane, lane->segment);
    if ((size_t)(lane->end - lane->at) < writer->margin + EVENT_BYTES_MAX)
        return start_independent_segment(writer);
    put_thread_record(writer);
    return true;
}

bool writer_continue(struct writer *writer) {
    lane_commit(&writer->events);
    writer->segments_continued++;
    return next_segment(writer, &writer->events, writer->context.ticks, true);
}

/* Repeating a very deep stack in every segment would leave no room for events. */
bool writer_advance(struct writer *writer) {
    writer->shortcuts = ring_file_shortcuts(writer->ring_file);
    size_t stack_bytes = writer->shadow.in_use * STACK_BLOCK_BYTES;
    size_t written = (size_t)(writer->segments_continued + 1) * writer->events.lane.segment_bytes;
    if (writer->events.segment && written < stack_bytes / 2 &&
        writer->segments_continued < SEGMENTS_CONTINUED_MAX)
        return writer_continue(writer);
    return start_independent_segment(writer);
}

bool writer_metadata(struct writer *writer, const struct metadata *metadata) {
    struct lane_writer *lane = &writer->metadata_lane;
    if ((size_t)(lane->end - lane->at) < metadata_size_bound(metadata) &&
        !next_segment(writer, lane, metadata->ticks, false))
        return false;
    lane->at = metadata_write(lane->at, metadata);
    lane_commit(lane);
    return true;
}
