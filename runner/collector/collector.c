#include "runner/collector/collector.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "common/chunk.h"
#include "common/ring_file.h"
#include "runner/collector/responder.h"
#include "runner/collector/segment_store.h"
#include "runner/collector/warden.h"
#include "runner/collector/watch.h"
#include "symbolizer/symbolizer.h"

enum {
    SPARE_RINGS = 2,
    METADATA_FLUSH_BYTES = 32 << 10,
    METADATA_FLUSH_MS = 1000,
    PAGES_FLUSH_MS = 100, /* a kill for lack of memory can take the collector too */
    TICK_MS = 10,
    SLOWEST_TICK_MS = 250,
    TICKS_FOR_A_RUN = 500, /* an older run is looked at less often */
    FORK_PATIENCE_MS = 1000,
    METADATA_HELD_BYTES_MAX = SEGMENT_BYTES_MAX - METADATA_BYTES_MAX,
    HARVEST_PATIENCE_MS = 1500, /* while the last process waits to exit */
    /* What is left of the backlog at the end stays raw, unless it is folded in such a part of the run's time.
     */
    FOLD_PATIENCE_PART = 50,
    FOLD_PATIENCE_MS_MIN = 10,
    FOLD_PATIENCE_MS_MAX = 500,
    MUTE_POLL_MS = 1,
    MUTE_PERIOD_MS = 1000,
};

struct collected_ring {
    struct collector *collector;
    void *memory;
    struct handed_segments handed;
    uint64_t claim;
    /* How far its metadata have been looked through, for each segment. */
    struct seen_segment {
        uint64_t sequence;
        uint32_t size;
    } seen[METADATA_SEGMENTS];
};

struct collected_ring_file {
    struct ring_file ring_file;
    struct collected_ring rings[RING_FILE_RINGS_MAX];
};

struct collector {
    struct run run;
    int control_fd;
    uint32_t next_ring_file;
    GPtrArray *ring_files;
    struct watch *watch;
    struct page_sampler *pages;
    struct harvester *harvester;
    struct segment_store *store;
    uint64_t started_ms;
    int error;              /* of the last write */
    bool has_unseen_owners; /* in another pid namespace, so that their end cannot be seen */

    GByteArray *metadata_records;
    uint64_t metadata_sequence, metadata_held;
    uint64_t flushed_ms;
    bool holds_pages;
    uint8_t copy[SEGMENT_BYTES_MAX];
};

/* Metadata that cannot be written is held for the next try. */
static void flush_metadata(struct collector *collector, bool is_last_chance) {
    collector->flushed_ms = clock_ms();
    collector->holds_pages = false;
    if (!collector->metadata_records->len) return;
    struct lane lane = {.stream = COLLECTOR_STREAM, .kind = LANE_METADATA};
    struct segment_view view = {.state = collector->metadata_sequence << 2,
                                .size = collector->metadata_records->len,
                                .data = collector->metadata_records->data};
    int error = segment_store_write(collector->store, &lane, &view);
    if (error && !is_last_chance) return;
    if (error) {
        collector->run.control->loss_errno = (uint32_t)-error;
        collector->run.control->lost[LOSS_METADATA] += collector->metadata_held;
    }
    collector->metadata_sequence += !error;
    collector->metadata_held = 0;
    g_byte_array_set_size(collector->metadata_records, 0);
}

static uint64_t run_ticks(void *collector) {
    return clock_ticks(((struct collector *)collector)->run.control->use_counter);
}

static void add_metadata(struct metadata *metadata, void *context) {
    struct collector *collector = context;
    uint8_t bytes[METADATA_BYTES_MAX];
    if (!metadata->ticks) metadata->ticks = run_ticks(collector);
    collector->holds_pages |= metadata->kind == METADATA_PAGES;
    g_byte_array_append(collector->metadata_records, bytes, (guint)(metadata_write(bytes, metadata) - bytes));
    collector->metadata_held++;
    if (collector->metadata_records->len > METADATA_FLUSH_BYTES)
        flush_metadata(collector, collector->metadata_records->len > METADATA_HELD_BYTES_MAX);
}

static void offer_metadata(const struct metadata *metadata, void *context) {
    const struct collector *collector = context;
    harvester_offer(collector->harvester, metadata);
    page_sampler_offer(collector->pages, metadata);
    segment_store_offer(collector->store, metadata);
}

static void see_metadata(const struct segment_view *view, uint32_t index, void *context) {
    struct collected_ring *ring = context;
    struct seen_segment *seen = &ring->seen[index];
    uint32_t from = seen->sequence == segment_sequence(view->state) ? MIN(seen->size, view->size) : 0;
    metadata_read(view->data + from, view->size - from, offer_metadata, ring->collector);
    *seen = (struct seen_segment){segment_sequence(view->state), view->size};
}

static void look_through_metadata(struct collected_ring *ring, const struct lane *lane) {
    for (uint32_t i = 0; i < lane->segments; i++) {
        struct segment *segment = lane_segment(lane, i);
        struct segment_view view;
        bool is_seen = segment_sequence(segment->state) == ring->seen[i].sequence &&
                       segment->committed == ring->seen[i].size;
        if (!is_seen && segment_read(lane, segment, ring->collector->copy, &view))
            see_metadata(&view, i, ring);
    }
}

static void notice_owner(struct collector *collector, struct collected_ring *ring,
                         const struct ring_owner *owner) {
    uint64_t claim = owner->claim;
    uint32_t pid = owner->pid, pid_namespace = owner->pid_namespace;
    if (claim == CLAIM_NONE || claim == CLAIM_CHANGING || claim >> 32 == ring->claim >> 32 ||
        owner->claim != claim)
        return;
    ring->claim = claim;
    collector->has_unseen_owners |=
        !watch_add(collector->watch, (struct process_identity){claim >> 32, pid, pid_namespace});
}

enum visit { ONLY_LOOK, TAKE_SEALED, TAKE_ALL };

static bool note_outcome(struct collector *collector, int outcome) {
    if (outcome) collector->error = MIN(outcome, 0);
    return outcome > 0;
}

/* A small ring works too, so the rings of a run with a limit get no more than a third of it. */
static bool may_grow_ring(const struct collector *collector, uint32_t index) {
    const struct collected_ring_file *first = collector->ring_files->pdata[0];
    uint64_t limit = collector->run.control->max_size;
    return !limit || (collector->ring_files->len == 1 &&
                      3 * ring_file_ring_offset(&first->ring_file.geometry, index + 1) < limit);
}

/* Takes one segment from each lane, so that no ring waits for a busy one. Returns whether there was any. */
static bool visit_ring_file(struct collector *collector, struct collected_ring_file *collected,
                            enum visit visit) {
    struct ring_file *ring_file = &collected->ring_file;
    bool drained = false;
    for (uint32_t index = 0; index < MIN(ring_file->header->used, ring_file->geometry.capacity); index++) {
        struct collected_ring *ring = &collected->rings[index];
        ring->collector = collector;
        notice_owner(collector, ring, &ring_file->header->owners[index]);
        if (!ring->memory && !(ring->memory = ring_file_map_ring(&collector->run, ring_file, index))) {
            collector->error = -ENOMEM;
            continue;
        }
        struct lane events = ring_file_lane(ring_file, index, ring->memory, LANE_EVENTS),
                    metadata = ring_file_lane(ring_file, index, ring->memory, LANE_METADATA);
        look_through_metadata(ring, &metadata);
        if (visit == ONLY_LOOK) continue;
        const uint64_t *begun = ring_file->header->owners[index].next_sequence;
        bool has_filled_one = begun[LANE_EVENTS] > 1 || begun[LANE_METADATA] > 1;
        if (has_filled_one && visit == TAKE_SEALED && may_grow_ring(collector, index))
            ring_file_grow_ring(&collector->run, ring_file, index, ring->memory);
        drained |= note_outcome(
            collector, visit == TAKE_ALL ? segment_store_drain(collector->store, &events, true, ring)
                                         : segment_store_take(collector->store, &events, &ring->handed));
        drained |= note_outcome(collector,
                                segment_store_drain(collector->store, &metadata, visit == TAKE_ALL, ring));
    }
    return drained;
}

static void look_through_all(struct collector *collector) {
    for (guint i = 0; i < collector->ring_files->len; i++)
        visit_ring_file(collector, collector->ring_files->pdata[i], ONLY_LOOK);
}

static bool visit_ring_files(struct collector *collector) {
    struct run_control *control = collector->run.control;
    collector->error = 0;
    while (collector->next_ring_file <= control->newest_ring_file &&
           collector->next_ring_file < RING_FILES_MAX) {
        g_autofree struct collected_ring_file *collected = g_new0(struct collected_ring_file, 1);
        if ((collector->error =
                 ring_file_open(&collector->run, collector->next_ring_file, &collected->ring_file)))
            break;
        segment_store_use_shortcuts(collector->store, ring_file_shortcuts(&collected->ring_file));
        g_ptr_array_add(collector->ring_files, g_steal_pointer(&collected));
        collector->next_ring_file++;
    }
    bool drained = false;
    for (guint i = 0; i < collector->ring_files->len; i++) {
        struct collected_ring_file *collected = collector->ring_files->pdata[i];
        drained |= visit_ring_file(collector, collected, TAKE_SEALED);
        int error = ring_file_grow(&collector->run, &collected->ring_file,
                                   collected->ring_file.header->used + SPARE_RINGS);
        if (error && collected->ring_file.header->ready == collected->ring_file.header->used && !drained)
            collector->error = error;
    }
    /* A ring file that has just come may hold metadata too. */
    if (segment_store_has_taken(collector->store) && collector->next_ring_file > control->newest_ring_file) {
        look_through_all(collector);
        segment_store_hand_over(collector->store);
    }
    control->collector_beat_ns = collector->error ? 0 : clock_ticks(false);
    return drained;
}

static bool folder_was_removed(const struct collector *collector) {
    struct stat status;
    return !fstat(collector->control_fd, &status) && status.st_nlink == 0;
}

/* Returns false if a process joined just before. */
static bool close_ring_files(struct collector *collector) {
    if (!collector->has_unseen_owners) collector->run.control->closed_ring_files = collector->next_ring_file;
    look_through_all(collector);
    return !watch_poll(collector->watch, false);
}

static void remove_ring_files(struct collector *collector) {
    for (guint i = 0; i < collector->ring_files->len && !collector->has_unseen_owners; i++) {
        struct collected_ring_file *collected = collector->ring_files->pdata[i];
        collector->error = 0;
        while (visit_ring_file(collector, collected, TAKE_ALL) && !collector->error) {
        }
        char path[PATH_MAX];
        if (collector->error || unlink(ring_file_path(&collector->run, collected->ring_file.number, path)))
            continue;
        for (uint32_t ring = 0; ring < collected->ring_file.geometry.capacity; ring++)
            for (int kind = 0; kind < LANE_COUNT; kind++)
                collector->run.control->closed_chunks +=
                    collected->ring_file.header->owners[ring].next_sequence[kind];
    }
}

/* The processes that wait for one kind of answer, by the mailbox's slot. A kind of 0 is none. */
struct askers {
    struct question questions[MAILBOX_SLOTS];
    bool any;
};

static struct askers find_askers(const struct collector *collector, enum question_kind kind) {
    struct askers askers = {0};
    for (int slot = 0; slot < MAILBOX_SLOTS; slot++) {
        struct question question;
        if (!mailbox_read(&collector->run.control->mailbox, slot, &question) || question.kind != kind)
            continue;
        askers.questions[slot] = question;
        askers.any = true;
    }
    return askers;
}

static void answer(struct collector *collector, const struct askers *askers) {
    for (int slot = 0; slot < MAILBOX_SLOTS; slot++)
        if (askers->questions[slot].kind)
            mailbox_answer(&collector->run.control->mailbox, slot, askers->questions[slot], 0);
}

/* What a process uses for a scan, and gives back soon after, is not the program's memory. */
static bool is_scanning(const struct collector *collector) {
    const struct scan_board *board = &collector->run.control->scan;
    return board->room && scan_board_is_attended(board);
}

/* Call it after the ring files have been visited. Returns the milliseconds until it is due again. */
static uint64_t sample_pages(struct collector *collector, const struct askers *askers) {
    uint64_t rest_ns = is_scanning(collector) ? (uint64_t)TICK_MS * NS_PER_MS
                                              : page_sampler_poll(collector->pages, askers->any);
    if (askers->any ||
        clock_ms() >= collector->flushed_ms + (collector->holds_pages ? PAGES_FLUSH_MS : METADATA_FLUSH_MS))
        flush_metadata(collector, false);
    answer(collector, askers);
    return rest_ns / NS_PER_MS + 1;
}

/* Call it after the ring files have been visited, so that the leavers are being watched. */
static bool any_still_runs(struct collector *collector, const struct askers *leavers, bool sample_rss) {
    for (int slot = 0; slot < MAILBOX_SLOTS; slot++)
        if (leavers->questions[slot].kind)
            watch_mark_leaving(collector->watch, leavers->questions[slot].id,
                               leavers->questions[slot].pid_namespace);
    return watch_poll(collector->watch, sample_rss);
}

/* A program whose seccomp filter forbids futex rings without waking anyone. Returns whether one did. */
static bool await_doorbell(struct run_control *control, uint32_t seen, uint64_t timeout_ms) {
    return sys_wait_on(&control->doorbell, seen, timeout_ms * NS_PER_MS) == -ETIMEDOUT &&
           control->doorbell != seen;
}

/* The processes of an attachment outlive it. */
static bool is_detached(const struct run_control *control) {
    return control->is_detached ||
           (control->attachment && control->attachment != ATTACHMENT_ENDED && !run_is_attached(control));
}

static void collect_until_end(struct collector *collector) {
    struct run_control *control = collector->run.control;
    uint64_t started = collector->started_ms, next_tick = 0, last_alive = started;
    for (uint64_t mute_until = 0;;) {
        uint32_t doorbell = control->doorbell;
        struct askers leavers = find_askers(collector, ASK_TO_FINISH);
        struct askers for_sample = find_askers(collector, ASK_TO_SAMPLE);
        bool drained = visit_ring_files(collector);
        uint64_t next_look = sample_pages(collector, &for_sample);
        uint64_t now = clock_ms(), tick = CLAMP((now - started) / TICKS_FOR_A_RUN, TICK_MS, SLOWEST_TICK_MS);
        if (!drained || leavers.any || now >= next_tick) {
            if (folder_was_removed(collector)) return;
            if (is_detached(control)) return look_through_all(collector);
            if (any_still_runs(collector, &leavers, now >= next_tick && !is_scanning(collector))) {
                last_alive = now;
                answer(collector, &leavers);
            } else if (control->attachment != ATTACHMENT_ASKED &&
                       (!control->forks_pending || now - last_alive > FORK_PATIENCE_MS) &&
                       !visit_ring_files(collector) && !watch_poll(collector->watch, false) &&
                       close_ring_files(collector)) {
                return;
            }
            if (now >= next_tick) next_tick = now + tick;
        }
        uint64_t wait_ms =
            next_tick <= now || now < mute_until ? MUTE_POLL_MS : MIN(next_tick - now, next_look);
        if (!drained && await_doorbell(control, doorbell, wait_ms)) mute_until = now + MUTE_PERIOD_MS;
    }
}

/* Nothing in the folder changes after the leavers have been answered. */
static void finish(struct collector *collector) {
    struct run_control *control = collector->run.control;
    control->is_finishing = true;
    uint64_t patience_ms = control->keeps_raw ? FOLD_PATIENCE_MS_MAX
                                              : MIN((clock_ms() - collector->started_ms) / FOLD_PATIENCE_PART,
                                                    FOLD_PATIENCE_MS_MAX);
    /* A short run's last segments are not worth the wait. */
    bool has_folded = patience_ms >= FOLD_PATIENCE_MS_MIN || segment_store_end_folding(collector->store, 0);
    if (!folder_was_removed(collector)) {
        flush_metadata(collector, true);
        remove_ring_files(collector);
    }
    has_folded &= segment_store_end_folding(collector->store, patience_ms);
    g_ptr_array_unref(collector->ring_files);

    struct askers leavers = find_askers(collector, ASK_TO_FINISH);
    control->collector_beat_ns = leavers.any ? clock_ticks(false) : 0;
    bool has_harvested = harvester_finish(collector->harvester, leavers.any ? HARVEST_PATIENCE_MS : 0);
    if (has_harvested && !has_folded) files_freeze();
    control->collector_beat_ns = 0;
    answer(collector, &leavers);
    /* A thread still works, and must not meet the tear-down. */
    if (!has_folded || !has_harvested) _exit(EXIT_SUCCESS);
    harvester_free(collector->harvester);
}

static void free_ring_file(void *data) {
    struct collected_ring_file *collected = data;
    for (size_t i = 0; i < RING_FILE_RINGS_MAX; i++)
        if (collected->rings[i].memory)
            munmap(collected->rings[i].memory, ring_file_ring_bytes(&collected->ring_file.geometry));
    ring_file_close(&collected->ring_file);
    g_free(collected);
}

/* It inherits the program's signal mask and limits. */
static void prepare_process(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    static const int limits[] = {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        struct rlimit limit;
        if (!getrlimit(limits[i], &limit))
            setrlimit(limits[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}

bool collect(const char *run_folder, uint32_t awaited_pid, GError **error) {
    prepare_process();
    g_autofree struct collector *collector = g_new0(struct collector, 1);
    /* As the working directory, the folder is found whatever it is renamed to. */
    bool is_inside = !chdir(run_folder);
    int problem = is_inside ? run_open(".", &collector->run) : -errno;
    if (!is_inside || problem)
        return fail(error, "cannot open the run in %s: %s", run_folder, g_strerror(-problem));

    collector->control_fd = open(RUN_CONTROL_FILE, O_RDONLY | O_CLOEXEC);
    if (flock(collector->control_fd, LOCK_EX) ||
        !(collector->store =
              segment_store_new(&collector->run, collector->harvester = harvester_new(), see_metadata))) {
        collector->run.control->collector_beat_ns = 0;
        return fail(error, "cannot collect %s: %s", run_folder, g_strerror(errno));
    }
    collector->next_ring_file = collector->run.control->closed_ring_files;
    collector->ring_files = g_ptr_array_new_with_free_func(free_ring_file);
    collector->pages = page_sampler_new(add_metadata, run_ticks, collector);
    collector->started_ms = collector->flushed_ms = clock_ms();
    collector->watch = watch_new(collector->pages, add_metadata, collector);
    collector->metadata_records = g_byte_array_new();
    collector->run.control->awaited_pid = awaited_pid;
    collector->run.control->scan.tracer_namespace = pid_namespace_id();
    collector->run.control->scan.tracer_pid = (uint32_t)getpid();
    if (awaited_pid)
        watch_add(collector->watch, (struct process_identity){0, awaited_pid, pid_namespace_id()});

    struct responder *responder = responder_new(collector->run.control);
    struct warden *warden = warden_new(collector->run.control);
    collect_until_end(collector);
    warden_free(warden);
    responder_free(responder);
    finish(collector);

    g_byte_array_unref(collector->metadata_records);
    watch_free(collector->watch);
    page_sampler_free(collector->pages);
    segment_store_free(collector->store);
    close(collector->control_fd);
    return true;
}
