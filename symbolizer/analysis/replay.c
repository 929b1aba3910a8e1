#include "symbolizer/analysis/replay.h"

#include "base/order.h"
#include "symbolizer/profile/process_tree.h"

/* Decoded events held at once, which is about a chunk for each thread that was running: 4 GiB. */
enum { HELD_EVENTS_MAX = 1 << 27 };

struct stream {
    uint64_t ticks; /* of its next event, or at most that if its job is not loaded */
    struct job *job;
    bool loaded;
    size_t span, event;
    const struct profile_thread *thread;
    struct profile_process *process; /* whose event comes next */
};

struct milestone {
    uint64_t ticks;
    struct profile_process *process;
    bool is_end;
};

struct process_state {
    uint32_t streams; /* that have an event of it next */
    bool due;
};

struct replayer {
    struct profile *profile;
    struct batches *batches;
    const struct replay_listener *listener;
    struct stream *heap; /* the earliest first */
    size_t stream_count, jobs_done, held_events;
    GArray *states; /* by process index */
    struct replay_summary summary;
};

static struct process_state *state_of(struct replayer *replayer, const struct profile_process *process) {
    if (process->index >= replayer->states->len) g_array_set_size(replayer->states, process->index + 1);
    return &g_array_index(replayer->states, struct process_state, process->index);
}

static void end_if_done(struct replayer *replayer, const struct profile_process *process) {
    struct process_state *state = state_of(replayer, process);
    if (!state->due || state->streams) return;
    state->due = false;
    replayer->listener->ended(replayer->listener->context, process);
}

static void hand_over(struct replayer *replayer, struct stream *stream, struct profile_process *process) {
    struct profile_process *previous = stream->process;
    stream->process = process;
    if (process) state_of(replayer, process)->streams++;
    if (!previous) return;
    state_of(replayer, previous)->streams--;
    end_if_done(replayer, previous);
}

static void move_to_job(struct replayer *replayer, struct stream *stream, struct job *job) {
    stream->job = job;
    stream->loaded = false;
    stream->ticks = job ? job->first->header.label.first_ticks : UINT64_MAX;
    hand_over(replayer, stream,
              job ? profile_process(replayer->profile, job->first->header.label.first_process) : NULL);
}

static void move_to_span(struct replayer *replayer, struct stream *stream, size_t index) {
    struct batch *batch = &stream->job->batch;
    if (index == batch->spans->len) {
        replayer->held_events -= batch->count;
        batch_deinit(batch);
        move_to_job(replayer, stream, stream->job->next_in_stream);
        return;
    }
    const struct event_span *span = &g_array_index(batch->spans, struct event_span, index);
    struct profile_process *process = process_tree_ensure_process(replayer->profile, span->process);
    stream->span = index;
    stream->thread = process_tree_ensure_thread(replayer->profile, process, span->thread);
    stream->ticks = batch->events[stream->event].ticks;
    hand_over(replayer, stream, process);
}

static void load(struct replayer *replayer, struct stream *stream) {
    batches_await(replayer->batches, stream->job);
    const struct batch *batch = &stream->job->batch;
    replayer->summary.damaged_chunks += batch->damaged_chunks;
    replayer->summary.lost_events += batch->lost_events;
    replayer->held_events += batch->count;
    replayer->jobs_done++;
    if (replayer->listener->progress)
        replayer->listener->progress("unwinding",
                                     (double)replayer->jobs_done / batches_jobs(replayer->batches)->len);
    stream->loaded = true;
    stream->event = 0;
    move_to_span(replayer, stream, 0);
}

/* Passes on the stream's events up to and including `limit`. */
static void advance(struct replayer *replayer, struct stream *stream, uint64_t limit) {
    const struct batch *batch = &stream->job->batch;
    size_t first = stream->event, next = first + 1,
           end = g_array_index(batch->spans, struct event_span, stream->span).end;
    if (batch->events[end - 1].ticks <= limit) next = end;
    while (next < end && batch->events[next].ticks <= limit) next++;
    replayer->listener->events(replayer->listener->context, stream->thread, batch->events + first,
                               next - first);
    replayer->summary.last_ticks = MAX(replayer->summary.last_ticks, batch->events[next - 1].ticks);
    stream->event = next;
    if (next < end)
        stream->ticks = batch->events[next].ticks;
    else
        move_to_span(replayer, stream, stream->span + 1);
}

static void sift_down(struct replayer *replayer, size_t index) {
    struct stream *heap = replayer->heap, moving = heap[index];
    for (size_t child; (child = 2 * index + 1) < replayer->stream_count; index = child) {
        if (child + 1 < replayer->stream_count && heap[child + 1].ticks < heap[child].ticks) child++;
        if (heap[child].ticks >= moving.ticks) break;
        heap[index] = heap[child];
    }
    heap[index] = moving;
}

DEFINE_ORDER(by_time, struct milestone, ticks)

static GArray *list_milestones(const struct profile *profile) {
    GArray *milestones = g_array_new(FALSE, FALSE, sizeof(struct milestone));
    for (guint i = 0; i < profile->processes->len; i++) {
        struct profile_process *process = profile->processes->pdata[i];
        if (process->forked_from)
            g_array_append_vals(milestones, &((struct milestone){process->forked_at, process, false}), 1);
        g_array_append_vals(milestones, &((struct milestone){process->ended_at, process, true}), 1);
    }
    g_array_append_vals(milestones, &(struct milestone){.ticks = UINT64_MAX}, 1);
    g_array_sort(milestones, by_time);
    return milestones;
}

static void pass_milestone(struct replayer *replayer, const struct milestone *milestone) {
    if (milestone->is_end) {
        state_of(replayer, milestone->process)->due = true;
        end_if_done(replayer, milestone->process);
    } else {
        replayer->listener->forked(replayer->listener->context, milestone->process);
    }
}

struct replay_summary replay(struct profile *profile, struct batches *batches, uint64_t until,
                             const struct replay_listener *listener) {
    GArray *jobs = batches_jobs(batches);
    g_autoptr(GArray) states = g_array_new(FALSE, TRUE, sizeof(struct process_state));
    g_autoptr(GArray) milestones = list_milestones(profile);
    g_autofree struct stream *heap = g_new0(struct stream, jobs->len + 1);
    struct replayer replayer = {
        .profile = profile, .batches = batches, .listener = listener, .heap = heap, .states = states};
    heap[0].ticks = UINT64_MAX;
    for (guint i = 0; i < jobs->len; i++) {
        struct job *job = &g_array_index(jobs, struct job, i);
        if (job->starts_stream) move_to_job(&replayer, &heap[replayer.stream_count++], job);
    }
    for (size_t i = replayer.stream_count; i-- > 0;) sift_down(&replayer, i);

    until = MIN(until, UINT64_MAX - 1);
    const struct milestone *milestone = (const struct milestone *)milestones->data;
    while (MIN(heap->ticks, milestone->ticks) <= until &&
           !(replayer.summary.too_many_streams = replayer.held_events > HELD_EVENTS_MAX)) {
        if (milestone->ticks < heap->ticks) {
            pass_milestone(&replayer, milestone++);
            continue;
        }
        uint64_t limit = MIN(until, milestone->ticks);
        for (size_t child = 1; child <= 2 && child < replayer.stream_count; child++)
            limit = MIN(limit, heap[child].ticks);
        if (heap->loaded)
            advance(&replayer, heap, limit);
        else
            load(&replayer, heap);
        sift_down(&replayer, 0);
    }
    return replayer.summary;
}
