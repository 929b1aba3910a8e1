#include "preload/record/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "preload/process/libc.h"
#include "preload/process/log.h"
#include "preload/process/own_ranges.h"
#include "preload/process/run_folder.h"
#include "preload/process/sandbox.h"
#include "preload/record/capture.h"
#include "preload/record/rings.h"
#include "preload/record/sampler.h"

#define NO_EPOCH UINT32_MAX
#define STOPPED_EPOCH (UINT32_MAX - 1)

enum {
    SIGNAL_FRAME_MIN = 768,
    SMALL_BLOCK_BYTES = 64 << 10,
    CLAIM_RETRY_MS = 200,
    CONFINED_STACK_BYTES = 1 << 20,
    CLOCK_INTERVAL_MIN = 1 << 19,
    CLOCK_INTERVAL_MAX = 1 << 26
};

THREAD_LOCAL struct thread current_thread = {.epoch = NO_EPOCH};

bool recorder_start_thread(void) {
    struct thread *thread = &current_thread;
    if (thread->has_closed_the_run) recorder_count_loss(LOSS_AFTER_END);
    if (!process_records()) return false;
    if (thread->epoch == *process.epoch) return true;
    /* Its rings are of an earlier attachment. */
    for (uint32_t level = 0; level < NESTING_MAX; level++) {
        if (thread->writers[level] && thread->depth) return false;
        if (thread->writers[level]) thread->writers[level]->owner_tid = 0;
        thread->writers[level] = NULL;
    }
    sampler_begin_thread(process.settings.sample_bytes);
    thread->serial = ++process.threads;
    if (!thread->bounds.top) stack_bounds_find(&thread->bounds);
    thread->epoch = *process.epoch;
    return true;
}

void recorder_after_fork(void) {
    struct thread *thread = &current_thread;
    for (uint32_t level = 0; level < NESTING_MAX; level++) {
        if (level < thread->depth && thread->writers[level]) rings_disown(thread->writers[level]);
        thread->writers[level] = NULL;
    }
}

COLD void recorder_count_loss(enum loss_cause cause) {
    struct run_control *control = process.run.control;
    if (control->attachment && process.stopped) return;
    control->lost[cause]++;
    int error = loss_has_errno(cause) ? -(int)control->loss_errno : 0;
    if (error == RUN_REMOVED) {
        recorder_stop();
        recorder_report_removal();
    } else if (error && !atomic_exchange(&control->loss_reported, 1)) {
        log_line("events are being lost, because ", process.run.folder,
                 " cannot be written: ", error == -ENOENT ? RUN_HIDDEN_TEXT : error_text(error));
    }
}

void recorder_stop(void) {
    process.stopped = true;
    *process.epoch = STOPPED_EPOCH;
}

void recorder_report_removal(void) {
    if (!atomic_exchange(&process.run.control->loss_reported, 1))
        log_line("the profile folder was removed, so nothing is left of this run");
}

/* A vfork child runs on its parent's thread, and a ring must be claimed in that thread's name. */
static uint32_t thread_id(void) {
    long tid = process_is_vfork_child() ? 0 : SYS_CALL(SYS_gettid);
    return tid > 0 ? (uint32_t)tid : thread_id_of(pthread_self());
}

void recorder_put_metadata(struct writer *writer, struct metadata *metadata) {
    metadata->process = process.identity.id;
    if (!metadata->ticks) metadata->ticks = ticks_now();
    if (!writer || !writer_metadata(writer, metadata)) recorder_count_loss(LOSS_METADATA);
}

static COLD struct writer *claim_writer(uint32_t level, uint64_t ticks) {
    struct thread *thread = &current_thread;
    if (process.stopped) return NULL;
    if (thread->claim_again_ns && sys_coarse_ns() < thread->claim_again_ns) return NULL;
    sandbox_check();
    int error;
    uint32_t tid = thread_id();
    struct writer *writer = thread->writers[level] =
        rings_claim(tid, thread->serial, ticks ? ticks : ticks_now(), &error);
    if (!writer) {
        process.run.control->loss_errno = (uint32_t)-error;
        thread->claim_again_ns = sys_deadline(CLAIM_RETRY_MS);
        return NULL;
    }
    char name[17] = "";
    SYS_CALL(SYS_prctl, PR_GET_NAME, name);
    recorder_put_metadata(
        writer, &(struct metadata){
                    .kind = METADATA_THREAD, .text = metadata_string(name), .thread = {thread->serial, tid}});
    if (!level)
        recorder_put_metadata(
            writer, &(struct metadata){.kind = METADATA_RANGE,
                                       .range = {RANGE_STACK, thread->bounds.floor, thread->bounds.top}});
    return writer;
}

/* A handler that left with longjmp has abandoned the record that it interrupted. */
static COLD void drop_abandoned_records(uint64_t here) {
    struct thread *thread = &current_thread;
    while (thread->depth && thread->depth <= NESTING_MAX) {
        uint64_t entered = thread->entered_at[thread->depth - 1];
        if (!stack_bounds_hold(&thread->bounds, here)) return;
        if (stack_bounds_hold(&thread->bounds, entered) && here + SIGNAL_FRAME_MIN < entered) return;
        struct writer *writer = thread->writers[thread->depth - 1];
        if (writer) writer_restart(writer);
        thread->depth--;
    }
}

/* Returns NULL if there is no ring to write to. Call `leave` either way. `ticks` is the event's, or 0. */
INLINE struct writer *enter(struct thread *thread, uint64_t ticks) {
    uint64_t here = (uint64_t)__builtin_frame_address(0);
    if (unlikely(thread->depth)) drop_abandoned_records(here);
    uint32_t level = thread->depth;
    if (likely(level < NESTING_MAX)) thread->entered_at[level] = here;
    atomic_signal_fence(memory_order_seq_cst);
    thread->depth = level + 1;
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(level >= NESTING_MAX)) return NULL;
    /* Again, as a handler may have used this level in between. */
    thread->entered_at[level] = here;
    return likely(thread->writers[level]) ? thread->writers[level] : claim_writer(level, ticks);
}

INLINE void leave(struct thread *thread) {
    atomic_signal_fence(memory_order_seq_cst);
    thread->depth--;
}

/* Often at first, since the rate of the ticks is not known yet. */
static COLD void put_clock(struct writer *writer) {
    const struct run_control *control = process.run.control;
    if (control->attachment == ATTACHMENT_ENDED ? control->is_detached
                                                : control->attachment && !run_is_attached(control)) {
        recorder_put_metadata(
            writer, &(struct metadata){
                        .kind = METADATA_WARNING,
                        .text = metadata_string(
                            "The recording stopped by itself, because memtrack had been killed or stopped, "
                            "or could not detach.")});
        return recorder_stop();
    }
    bool is_mapped;
    for (struct range own; writer && own_ranges_take(&own, &is_mapped);)
        recorder_put_metadata(writer, &(struct metadata){.kind = METADATA_RANGE,
                                                         .range = {is_mapped ? RANGE_OWN : RANGE_OWN_NO_MORE,
                                                                   own.start, own.start + own.size}});
    struct clock_point now;
    if (!ticks_clock_point(&now)) {
        if (writer) writer->next_clock_ticks = UINT64_MAX;
        return;
    }
    recorder_put_metadata(writer,
                          &(struct metadata){.kind = METADATA_CLOCK, .ticks = now.ticks, .clock = {now.ns}});
    uint64_t age = now.ticks - process.run.control->origin.ticks;
    if (writer)
        writer->next_clock_ticks = now.ticks + (age < CLOCK_INTERVAL_MIN   ? CLOCK_INTERVAL_MIN
                                                : age > CLOCK_INTERVAL_MAX ? CLOCK_INTERVAL_MAX
                                                                           : age);
}

INLINE bool put_event(struct writer *writer, struct event *event, const struct registers *caller) {
    if (unlikely(!writer_has_room(writer)) && !writer_advance(writer)) return false;
    if (caller) {
        if (unlikely(!capture_stack(writer, &current_thread.bounds, caller))) return false;
        /* The clock must not be read before the allocator saw another thread's free of this address. */
        if (!is_single_threaded()) arch_ticks_fence();
    }
    bool is_nested = current_thread.depth > 1,
         is_small_block = event->type < RECORD_MAP && event->size < SMALL_BLOCK_BYTES;
    if (unlikely(is_nested)) run_end_held_time(process.run.control);
    if (!event->ticks) event->ticks = is_small_block && !is_nested ? ticks_for_block() : ticks_now();
    struct lane_writer *lane = &writer->events;
    lane->at = event_write(lane->at, &writer->context, event);
    lane->events++;
    lane_commit(lane);
    if (unlikely(event->ticks >= writer->next_clock_ticks)) put_clock(writer);
    return true;
}

INLINE void record(struct event *event, const struct registers *caller) {
    struct thread *thread = &current_thread;
    struct writer *writer = enter(thread, event->ticks);
    if (unlikely(!writer))
        recorder_count_loss(thread->depth > NESTING_MAX ? LOSS_NESTED : LOSS_NO_RING);
    else if (unlikely(!put_event(writer, event, caller)))
        recorder_count_loss(LOSS_RING_FULL);
    leave(thread);
}

__attribute__((nonnull(3))) void record_allocation(const void *block, size_t size,
                                                   const struct registers *caller) {
    record(&(struct event){.type = RECORD_ALLOCATE, .address = (uint64_t)block, .size = size}, caller);
}

void record_free(const void *block) {
    record(&(struct event){.type = RECORD_FREE, .address = (uint64_t)block}, NULL);
}

void recorder_prepare_for_confinement(void) {
    struct writer *writer = enter(&current_thread, 0);
    if (writer) capture_prepare(writer, CONFINED_STACK_BYTES);
    leave(&current_thread);
}

uint64_t recorder_stamp(void) {
    if (unlikely(!current_thread.writers[0])) {
        enter(&current_thread, 0);
        leave(&current_thread);
    }
    return ticks_now();
}

uint64_t recorder_stamp_for_block(void) {
    return likely(current_thread.writers[0] && !current_thread.depth) ? ticks_for_block() : recorder_stamp();
}

/* A ring that is claimed afterwards may hold later events, of a thread that has ended. */
uint64_t recorder_stamp_for_later(void) {
    struct thread *thread = &current_thread;
    if (unlikely(!thread->writers[1])) {
        enter(thread, 0);
        if (thread->depth == 1) claim_writer(1, 0);
        leave(thread);
    }
    return ticks_now();
}

/* A ring is in order of time. If it has had a later event since the stamp, the next level's ring takes this.
 */
void record_event(struct event event, const struct registers *caller) {
    struct thread *thread = &current_thread;
    const struct writer *writer = thread->depth < NESTING_MAX - 1 ? thread->writers[thread->depth] : NULL;
    bool is_overtaken = event.ticks && writer && event.ticks < writer->context.ticks;
    uint32_t level = thread->depth;
    if (unlikely(is_overtaken)) {
        /* Like a record that a handler has interrupted, and far enough up not to look abandoned. */
        thread->entered_at[level] = thread->bounds.top - 1;
        thread->depth++;
        /* The events before it in the first ring may share its time. */
        event.ticks++;
    }
    record(&event, caller);
    if (unlikely(is_overtaken)) thread->depth = level;
}

void record_metadata(struct metadata *metadata) {
    if (!recorder_start_thread()) return;
    recorder_put_metadata(enter(&current_thread, 0), metadata);
    leave(&current_thread);
}

void record_warning_parts(const char *const *parts) {
    char buffer[512];
    struct text text = text_over(buffer, sizeof buffer);
    text_add_all(&text, parts);
    record_metadata(&(struct metadata){.kind = METADATA_WARNING, .text = metadata_string(buffer)});
}

void record_runtime(const char *name, const char *version, const void *code) {
    char buffer[96];
    struct text text = text_over(buffer, sizeof buffer);
    text_add(&text, name, " ");
    text_add_bytes(&text, version, strcspn(version, " "));
    record_metadata(&(struct metadata){
        .kind = METADATA_RUNTIME, .text = metadata_string(buffer), .runtime = {(uint64_t)code}});
}

void record_clock(void) {
    if (!recorder_start_thread()) return;
    put_clock(enter(&current_thread, 0));
    leave(&current_thread);
}
