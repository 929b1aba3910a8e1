#include "runner/collector/collector.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/chunk.h"
#include "common/pool.h"
#include "runner/collector/harvester.h"
#include "runner/collector/responder.h"
#include "runner/collector/watch.h"
#include "symbolizer/base/error.h"

enum {
    SPARE_RINGS = 2,
    NOTES_FLUSH_BYTES = 32 << 10,
    NOTES_FLUSH_MS = 1000,
    TICK_MS = 10,
    SLOWEST_TICK_MS = 250,
    TICKS_FOR_A_RUN = 500, /* an older run is looked at less often */
    FORK_PATIENCE_MS = 1000,
    NOTES_HELD_BYTES_MAX = SEGMENT_BYTES_MAX - NOTE_BYTES_MAX,
    HARVEST_PATIENCE_MS = 1500, /* while the last process waits to exit */
    MUTE_POLL_MS = 1,
    MUTE_PERIOD_MS = 1000,
};

struct collected_ring {
    void *memory;
    uint64_t claim;
    /* How far its notes have been looked through, for each segment. */
    struct {
        uint64_t sequence;
        uint32_t size;
    } seen[NOTE_SEGMENTS];
};

struct collected_pool {
    struct pool pool;
    struct collected_ring rings[POOL_RINGS_MAX];
};

struct collector {
    struct run run;
    int control_fd;
    uint32_t next_pool;
    GPtrArray *pools;
    struct watch *watch;
    struct harvester *harvester;
    struct drain *drain;
    struct chunk_file file;
    int error;              /* of the last write */
    bool has_unseen_owners; /* in another pid namespace, so that their end cannot be seen */

    GByteArray *notes;
    uint64_t notes_sequence, notes_held;
    uint8_t copy[SEGMENT_BYTES_MAX];
};

static uint64_t now_ms(void) { return clock_ticks(false) / NS_PER_MS; }

/* Notes that cannot be written are held for the next try. */
static void flush_notes(struct collector *collector, bool is_last_chance) {
    if (!collector->notes->len) return;
    struct lane lane = {.stream = COLLECTOR_STREAM, .kind = LANE_NOTES};
    struct segment_view view = {.state = collector->notes_sequence << 2,
                                .size = collector->notes->len,
                                .data = collector->notes->data};
    int error = drain_write(collector->drain, &collector->run, &collector->file, &lane, &view);
    if (error && !is_last_chance) return;
    if (error) {
        collector->run.control->loss_errno = (uint32_t)-error;
        collector->run.control->lost[LOSS_NOTES] += collector->notes_held;
    }
    collector->notes_sequence += !error;
    collector->notes_held = 0;
    g_byte_array_set_size(collector->notes, 0);
}

static void add_note(struct note *note, void *context) {
    struct collector *collector = context;
    uint8_t bytes[NOTE_BYTES_MAX];
    note->ticks = clock_ticks(collector->run.control->use_counter);
    g_byte_array_append(collector->notes, bytes, (guint)(note_write(bytes, note) - bytes));
    collector->notes_held++;
    if (collector->notes->len > NOTES_FLUSH_BYTES)
        flush_notes(collector, collector->notes->len > NOTES_HELD_BYTES_MAX);
}

static void offer_note(const struct note *note, void *harvester) { harvester_offer(harvester, note); }

static void look_through_notes(struct collector *collector, struct collected_ring *ring,
                               const struct lane *lane) {
    for (uint32_t i = 0; i < lane->segments; i++) {
        struct segment *segment = lane_segment(lane, i);
        if (segment_sequence(segment->state) == ring->seen[i].sequence &&
            segment->committed == ring->seen[i].size)
            continue;
        struct segment_view view;
        if (!segment_read(lane, segment, collector->copy, &view)) continue;
        uint32_t from =
            segment_sequence(view.state) == ring->seen[i].sequence ? MIN(ring->seen[i].size, view.size) : 0;
        notes_read(view.data + from, view.size - from, offer_note, collector->harvester);
        ring->seen[i].sequence = segment_sequence(view.state);
        ring->seen[i].size = view.size;
    }
}

/* Drains the oldest sealed segment, or with `also_open` the oldest of any. Returns whether it did. */
static bool drain_one(struct collector *collector, const struct lane *lane, bool also_open) {
    struct segment *oldest = NULL;
    uint64_t oldest_state = UINT64_MAX;
    for (uint32_t i = 0; i < lane->segments; i++) {
        uint64_t state = lane_segment(lane, i)->state;
        if (!state || state >= oldest_state || !(also_open || segment_phase(state) == SEGMENT_SEALED))
            continue;
        oldest = lane_segment(lane, i);
        oldest_state = state;
    }
    struct segment_view view;
    if (!oldest || !segment_read(lane, oldest, collector->copy, &view) || view.state != oldest_state)
        return false;
    if ((collector->error = drain_write(collector->drain, &collector->run, &collector->file, lane, &view)))
        return false;
    segment_release(oldest, &view);
    return true;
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

/* Takes one segment from each lane, so that no ring waits for a busy one. Returns whether there was any. */
static bool visit_pool(struct collector *collector, struct collected_pool *collected, bool also_open) {
    struct pool *pool = &collected->pool;
    bool drained = false;
    for (uint32_t index = 0; index < MIN(pool->header->used, pool->geometry.capacity); index++) {
        struct collected_ring *ring = &collected->rings[index];
        notice_owner(collector, ring, &pool->header->owners[index]);
        if (!ring->memory && !(ring->memory = pool_map_ring(&collector->run, pool, index))) {
            collector->error = -ENOMEM;
            continue;
        }
        for (int kind = 0; kind < LANE_COUNT; kind++) {
            struct lane lane = pool_lane(pool, index, ring->memory, kind);
            if (kind == LANE_NOTES) look_through_notes(collector, ring, &lane);
            drained |= drain_one(collector, &lane, also_open);
        }
    }
    return drained;
}

static bool visit_pools(struct collector *collector) {
    struct run_control *control = collector->run.control;
    collector->error = 0;
    while (collector->next_pool <= control->newest_pool && collector->next_pool < POOLS_MAX) {
        g_autofree struct collected_pool *collected = g_new0(struct collected_pool, 1);
        if ((collector->error = pool_open(&collector->run, collector->next_pool, &collected->pool))) break;
        g_ptr_array_add(collector->pools, g_steal_pointer(&collected));
        collector->next_pool++;
    }
    bool drained = false;
    for (guint i = 0; i < collector->pools->len; i++) {
        struct collected_pool *collected = collector->pools->pdata[i];
        drained |= visit_pool(collector, collected, false);
        int error = pool_grow(&collector->run, &collected->pool, collected->pool.header->used + SPARE_RINGS);
        if (error && collected->pool.header->ready == collected->pool.header->used && !drained)
            collector->error = error;
    }
    control->collector_beat_ns = collector->error ? 0 : clock_ticks(false);
    return drained;
}

static bool folder_was_removed(const struct collector *collector) {
    struct stat status;
    return !fstat(collector->control_fd, &status) && status.st_nlink == 0;
}

/* Returns false if a process joined just before. */
static bool close_pools(struct collector *collector) {
    if (!collector->has_unseen_owners) collector->run.control->closed_pools = collector->next_pool;
    for (guint i = 0; i < collector->pools->len; i++)
        visit_pool(collector, collector->pools->pdata[i], false);
    return !watch_poll(collector->watch, false);
}

static void remove_pools(struct collector *collector) {
    for (guint i = 0; i < collector->pools->len && !collector->has_unseen_owners; i++) {
        struct collected_pool *collected = collector->pools->pdata[i];
        collector->error = 0;
        while (visit_pool(collector, collected, true) && !collector->error) {
        }
        char path[PATH_MAX];
        if (collector->error || unlink(pool_path(&collector->run, collected->pool.number, path))) continue;
        for (uint32_t ring = 0; ring < collected->pool.geometry.capacity; ring++)
            for (int kind = 0; kind < LANE_COUNT; kind++)
                collector->run.control->closed_chunks +=
                    collected->pool.header->owners[ring].next_sequence[kind];
    }
}

/* The processes that wait to exit, by the mailbox's slot. A kind of 0 is none. */
struct leavers {
    struct question questions[MAILBOX_SLOTS];
    bool any;
};

static struct leavers find_leavers(const struct collector *collector) {
    struct leavers leavers = {0};
    for (int slot = 0; slot < MAILBOX_SLOTS; slot++) {
        struct question question;
        if (!mailbox_read(&collector->run.control->mailbox, slot, &question) ||
            question.kind != ASK_TO_FINISH)
            continue;
        leavers.questions[slot] = question;
        leavers.any = true;
    }
    return leavers;
}

static void let_leave(struct collector *collector, const struct leavers *leavers) {
    for (int slot = 0; slot < MAILBOX_SLOTS; slot++)
        if (leavers->questions[slot].kind)
            mailbox_answer(&collector->run.control->mailbox, slot, leavers->questions[slot], 0);
}

/* Call it after the pools have been visited, so that the leavers are being watched. */
static bool any_still_runs(struct collector *collector, const struct leavers *leavers, bool sample_rss) {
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

static void collect_until_end(struct collector *collector) {
    struct run_control *control = collector->run.control;
    uint64_t started = now_ms(), next_tick = 0, next_flush = started + NOTES_FLUSH_MS, last_alive = started;
    for (uint64_t mute_until = 0;;) {
        uint32_t doorbell = control->doorbell;
        struct leavers leavers = find_leavers(collector);
        bool drained = visit_pools(collector);
        uint64_t now = now_ms(), tick = CLAMP((now - started) / TICKS_FOR_A_RUN, TICK_MS, SLOWEST_TICK_MS);
        if (!drained || leavers.any || now >= next_tick) {
            if (folder_was_removed(collector)) return;
            if (any_still_runs(collector, &leavers, now >= next_tick)) {
                last_alive = now;
                let_leave(collector, &leavers);
            } else if ((!control->forks_pending || now - last_alive > FORK_PATIENCE_MS) &&
                       !visit_pools(collector) && !watch_poll(collector->watch, false) &&
                       close_pools(collector)) {
                return;
            }
            if (now >= next_tick) next_tick = now + tick;
        }
        if (now >= next_flush) {
            flush_notes(collector, false);
            next_flush = now + NOTES_FLUSH_MS;
        }
        if (!drained && await_doorbell(control, doorbell,
                                       next_tick <= now || now < mute_until ? MUTE_POLL_MS : next_tick - now))
            mute_until = now + MUTE_PERIOD_MS;
    }
}

/* Nothing in the folder changes after the leavers have been answered. */
static void finish(struct collector *collector) {
    struct run_control *control = collector->run.control;
    control->is_finishing = true;
    if (!folder_was_removed(collector)) {
        flush_notes(collector, true);
        remove_pools(collector);
    }
    g_ptr_array_unref(collector->pools);

    struct leavers leavers = find_leavers(collector);
    control->collector_beat_ns = leavers.any ? clock_ticks(false) : 0;
    harvester_finish(collector->harvester, leavers.any ? HARVEST_PATIENCE_MS : 0);
    control->collector_beat_ns = 0;
    let_leave(collector, &leavers);
}

static void free_pool(void *data) {
    struct collected_pool *collected = data;
    for (size_t i = 0; i < POOL_RINGS_MAX; i++)
        if (collected->rings[i].memory)
            munmap(collected->rings[i].memory, pool_ring_bytes(&collected->pool.geometry));
    pool_close(&collected->pool);
    g_free(collected);
}

/* It inherits the program's signal mask and limits. */
static void prepare_process(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGXFSZ, SIG_IGN);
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
    if (flock(collector->control_fd, LOCK_EX) || !(collector->drain = drain_new(SEGMENT_BYTES_MAX))) {
        collector->run.control->collector_beat_ns = 0;
        return fail(error, "cannot collect %s: %s", run_folder, g_strerror(errno));
    }
    collector->next_pool = collector->run.control->closed_pools;
    collector->pools = g_ptr_array_new_with_free_func(free_pool);
    collector->watch = watch_new(add_note, collector);
    collector->harvester = harvester_new();
    collector->file.writer = COLLECTOR_STREAM;
    collector->notes = g_byte_array_new();
    collector->run.control->awaited_pid = awaited_pid;
    if (awaited_pid)
        watch_add(collector->watch, (struct process_identity){0, awaited_pid, pid_namespace_id()});

    struct responder *responder = responder_new(collector->run.control);
    collect_until_end(collector);
    responder_free(responder);
    finish(collector);

    g_byte_array_unref(collector->notes);
    watch_free(collector->watch);
    drain_free(collector->drain);
    close(collector->control_fd);
    return true;
}
