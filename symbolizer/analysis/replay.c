#include "symbolizer/analysis/replay.h"

#include "base/order.h"

/* Decoded events held at once, which is about a chunk for each thread that was running: 4 GiB. */
enum { HELD_EVENTS_MAX = 1 << 27 };

struct stream {
    uint64_t ticks; /* of its next event, or at most that if its job is not loaded */
    uint32_t number;
    struct job *job; /* NULL at its end */
    const struct job *last_loaded;
    bool loaded;
    size_t span, event; /* the next in `last_loaded` */
    const struct profile_thread *thread;
    const struct profile_process *process; /* whose event comes next */
};

struct milestone {
    uint64_t ticks;
    const struct profile_process *process;
    bool is_end;
};

struct process_state {
    uint32_t streams; /* that have an event of it next */
    bool due;
};

struct replay {
    struct roster *roster;
    struct batches *batches;
    struct replay_listener listener;
    struct stream *heap; /* the earliest first */
    size_t stream_count, jobs_done, held_events;
    GArray *milestones; /* in order; the last is never reached */
    size_t next_milestone;
    uint64_t next_ticks; /* all before this has been passed on */
    GArray *states;      /* by process index */
    struct replay_summary summary;
};

static struct process_state *state_of(struct replay *replay, const struct profile_process *process) {
    if (process->index >= replay->states->len) g_array_set_size(replay->states, process->index + 1);
    return &g_array_index(replay->states, struct process_state, process->index);
}

static void end_if_done(struct replay *replay, const struct profile_process *process) {
    struct process_state *state = state_of(replay, process);
    if (!state->due || state->streams) return;
    state->due = false;
    replay->listener.ended(replay->listener.context, process);
}

static void hand_over(struct replay *replay, struct stream *stream, const struct profile_process *process) {
    const struct profile_process *previous = stream->process;
    stream->process = process;
    if (process) state_of(replay, process)->streams++;
    if (!previous) return;
    state_of(replay, previous)->streams--;
    end_if_done(replay, previous);
}

static void move_to_job(struct replay *replay, struct stream *stream, struct job *job) {
    stream->job = job;
    stream->loaded = false;
    stream->ticks = job ? job->first->header.label.first_ticks : UINT64_MAX;
    hand_over(replay, stream,
              job ? profile_process(replay->roster->profile, job->first->header.label.first_process) : NULL);
}

static void move_to_span(struct replay *replay, struct stream *stream, size_t index) {
    struct batch *batch = &stream->job->batch;
    if (index == batch->spans->len) {
        replay->held_events -= batch->count;
        batch_deinit(batch);
        move_to_job(replay, stream, stream->job->next_in_stream);
        return;
    }
    const struct event_span *span = &g_array_index(batch->spans, struct event_span, index);
    stream->span = index;
    stream->thread = roster_thread(replay->roster, span->process, span->thread);
    stream->ticks = batch->events[stream->event].ticks;
    hand_over(replay, stream, stream->thread->process);
}

/* Decodes the stream's job, and goes to the event with that index, or on to the next job. */
static void load(struct replay *replay, struct stream *stream, size_t event) {
    batches_await(replay->batches, stream->job);
    const struct batch *batch = &stream->job->batch;
    replay->summary.damaged_chunks += batch->damaged_chunks;
    replay->summary.lost_events += batch->lost_events;
    replay->held_events += batch->count;
    replay->jobs_done++;
    if (replay->listener.progress)
        replay->listener.progress("unwinding",
                                  (double)replay->jobs_done / batches_jobs(replay->batches)->len);
    stream->loaded = true;
    stream->last_loaded = stream->job;
    stream->event = event;
    size_t span = 0;
    while (span < batch->spans->len && g_array_index(batch->spans, struct event_span, span).end <= event)
        span++;
    move_to_span(replay, stream, span);
}

/* Passes on the stream's events up to and including `limit`. */
static void advance(struct replay *replay, struct stream *stream, uint64_t limit) {
    const struct batch *batch = &stream->job->batch;
    size_t first = stream->event, next = first + 1,
           end = g_array_index(batch->spans, struct event_span, stream->span).end;
    if (batch->events[end - 1].ticks <= limit) next = end;
    while (next < end && batch->events[next].ticks <= limit) next++;
    replay->listener.events(replay->listener.context, stream->thread, batch->events + first, next - first);
    replay->summary.last_ticks = MAX(replay->summary.last_ticks, batch->events[next - 1].ticks);
    stream->event = next;
    if (next < end)
        stream->ticks = batch->events[next].ticks;
    else
        move_to_span(replay, stream, stream->span + 1);
}

static bool goes_before(const struct stream *a, const struct stream *b) {
    return a->ticks != b->ticks ? a->ticks < b->ticks : a->number < b->number;
}

static void sift_down(struct replay *replay, size_t index) {
    struct stream *heap = replay->heap, moving = heap[index];
    for (size_t child; (child = 2 * index + 1) < replay->stream_count; index = child) {
        if (child + 1 < replay->stream_count && goes_before(&heap[child + 1], &heap[child])) child++;
        if (!goes_before(&heap[child], &moving)) break;
        heap[index] = heap[child];
    }
    heap[index] = moving;
}

DEFINE_ORDER(by_time, struct milestone, ticks)

static GArray *list_milestones(const struct profile *profile) {
    GArray *milestones = g_array_new(FALSE, FALSE, sizeof(struct milestone));
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        if (process->forked_from)
            g_array_append_vals(milestones, &((struct milestone){process->forked_at, process, false}), 1);
        g_array_append_vals(milestones, &((struct milestone){process->ended_at, process, true}), 1);
    }
    g_array_append_vals(milestones, &(struct milestone){.ticks = UINT64_MAX}, 1);
    g_array_sort(milestones, by_time);
    return milestones;
}

static void pass_milestone(struct replay *replay, const struct milestone *milestone) {
    if (milestone->is_end) {
        state_of(replay, milestone->process)->due = true;
        end_if_done(replay, milestone->process);
    } else {
        replay->listener.forked(replay->listener.context, milestone->process);
    }
}

static void make_heap(struct replay *replay) {
    for (size_t i = replay->stream_count; i-- > 0;) sift_down(replay, i);
}

struct replay *replay_new(struct roster *roster, struct batches *batches, struct replay_listener listener) {
    GArray *jobs = batches_jobs(batches);
    struct replay *replay = g_new(struct replay, 1);
    *replay = (struct replay){.roster = roster,
                              .batches = batches,
                              .listener = listener,
                              .heap = g_new0(struct stream, jobs->len + 1),
                              .milestones = list_milestones(roster->profile),
                              .states = g_array_new(FALSE, TRUE, sizeof(struct process_state))};
    replay->heap->ticks = UINT64_MAX;
    for (guint i = 0; i < jobs->len; i++) {
        struct job *job = &g_array_index(jobs, struct job, i);
        if (!job->starts_stream) continue;
        struct stream *stream = &replay->heap[replay->stream_count++];
        stream->number = job->first->header.stream;
        move_to_job(replay, stream, job);
    }
    make_heap(replay);
    return replay;
}

void replay_free(struct replay *replay) {
    g_array_unref(replay->states);
    g_array_unref(replay->milestones);
    g_free(replay->heap);
    g_free(replay);
}

static const struct milestone *next_milestone(const struct replay *replay) {
    return &g_array_index(replay->milestones, struct milestone, replay->next_milestone);
}

void replay_advance(struct replay *replay, uint64_t until) {
    struct stream *heap = replay->heap;
    until = MIN(until, UINT64_MAX - 1);
    while (!replay->summary.too_many_streams) {
        const struct milestone *milestone = next_milestone(replay);
        if (MIN(heap->ticks, milestone->ticks) > until) break;
        if ((replay->summary.too_many_streams = replay->held_events > HELD_EVENTS_MAX)) break;
        if (milestone->ticks < heap->ticks) {
            pass_milestone(replay, milestone);
            replay->next_milestone++;
            continue;
        }
        uint64_t limit = MIN(until, milestone->ticks);
        for (size_t child = 1; child <= 2 && child < replay->stream_count; child++)
            limit = MIN(limit, heap[child].ticks - (heap[child].number < heap->number));
        if (heap->loaded)
            advance(replay, heap, limit);
        else
            load(replay, heap, 0);
        sift_down(replay, 0);
    }
    replay->next_ticks = MAX(replay->next_ticks, until + 1);
    batches_pause(replay->batches);
}

const struct replay_summary *replay_summary(const struct replay *replay) { return &replay->summary; }

/* Where a stream is, in terms that hold when the profile is opened again. */
struct position {
    uint32_t stream;
    uint64_t sequence,
        events; /* of the chunk that it last loaded, and how many it has passed on from there */
};

static void skip_to(struct replay *replay, struct stream *stream, uint64_t sequence) {
    while (stream->job && stream->job->first->header.sequence < sequence) {
        batches_skip(replay->batches, stream->job);
        replay->jobs_done++;
        move_to_job(replay, stream, stream->job->next_in_stream);
    }
}

void replay_skip_before(struct replay *replay, uint64_t ticks) {
    for (struct stream *stream = replay->heap; stream < replay->heap + replay->stream_count; stream++) {
        const struct job *job = stream->job;
        while (job->next_in_stream && job->next_in_stream->first->header.label.first_ticks < ticks)
            job = job->next_in_stream;
        skip_to(replay, stream, job->first->header.sequence);
    }
    make_heap(replay);
}

static void checkpoint_position(struct position *position, struct checkpoint *checkpoint) {
    CHECKPOINT_FIELD(checkpoint, position->stream);
    CHECKPOINT_FIELD(checkpoint, position->sequence);
    CHECKPOINT_FIELD(checkpoint, position->events);
}

static void save_positions(const struct replay *replay, struct checkpoint *checkpoint) {
    size_t started = 0;
    for (size_t i = 0; i < replay->stream_count; i++) started += replay->heap[i].last_loaded != NULL;
    checkpoint_count(checkpoint, started);
    for (const struct stream *stream = replay->heap; stream < replay->heap + replay->stream_count; stream++)
        if (stream->last_loaded)
            checkpoint_position(
                &(struct position){stream->number, stream->last_loaded->first->header.sequence,
                                   stream->event},
                checkpoint);
}

static void restore_positions(struct replay *replay, struct checkpoint *checkpoint) {
    g_autoptr(GHashTable) by_number = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < replay->stream_count; i++)
        g_hash_table_insert(by_number, GUINT_TO_POINTER(replay->heap[i].number), &replay->heap[i]);
    /* All skip before any loads, or the batches would decode ahead what is not needed. */
    g_autoptr(GPtrArray) to_load = g_ptr_array_new();
    for (uint32_t left = checkpoint_count(checkpoint, 0); left; left--) {
        struct position position = {0};
        checkpoint_position(&position, checkpoint);
        struct stream *stream = g_hash_table_lookup(by_number, GUINT_TO_POINTER(position.stream));
        if (!stream) continue;
        g_hash_table_remove(by_number, GUINT_TO_POINTER(position.stream));
        skip_to(replay, stream, position.sequence);
        if (!stream->job || stream->job->first->header.sequence != position.sequence) continue;
        stream->event = position.events;
        g_ptr_array_add(to_load, stream);
    }
    for (guint i = 0; i < to_load->len; i++) {
        struct stream *stream = to_load->pdata[i];
        load(replay, stream, stream->event);
    }
    batches_pause(replay->batches);
    make_heap(replay);
}

void replay_checkpoint(struct replay *replay, struct checkpoint *checkpoint) {
    if (checkpoint->restoring)
        restore_positions(replay, checkpoint);
    else
        save_positions(replay, checkpoint);
    /* These come after the positions, since moving a stream counts damage and ends the processes that are
     * due. */
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, replay->states->len); i < count; i++) {
        uint32_t index = checkpoint_index(checkpoint, NUMBER_OF_PROCESS, i);
        if (!checkpoint_is_sound(checkpoint)) return;
        struct process_state *state = state_of(replay, replay->roster->processes->pdata[index]);
        CHECKPOINT_FIELD(checkpoint, state->due);
    }
    CHECKPOINT_FIELD(checkpoint, replay->summary.last_ticks);
    CHECKPOINT_FIELD(checkpoint, replay->summary.damaged_chunks);
    CHECKPOINT_FIELD(checkpoint, replay->summary.lost_events);
    CHECKPOINT_FIELD(checkpoint, replay->summary.too_many_streams);
    CHECKPOINT_FIELD(checkpoint, replay->next_ticks);
    while (next_milestone(replay)->ticks < replay->next_ticks) replay->next_milestone++;
}

void replay_list_needed(const struct replay *replay, GHashTable *first_needed) {
    for (const struct stream *stream = replay->heap; stream < replay->heap + replay->stream_count; stream++)
        if (stream->last_loaded)
            g_hash_table_insert(first_needed, GUINT_TO_POINTER(stream->number),
                                GSIZE_TO_POINTER(stream->last_loaded->first->header.sequence));
}
