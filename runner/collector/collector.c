#include "runner/collector/collector.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/chunk.h"
#include "common/pool.h"
#include "runner/collector/harvester.h"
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
    SAMPLED_HARVEST_DELAY_MS = 5000, /* the harvest would cost a short program more than the sampling does */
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
    uint32_t pid_namespace, next_pool;
    GPtrArray *pools;
    struct watch *watch;
    struct harvester *harvester;
    struct drain *drain;
    struct chunk_file file;
    int error;          /* of the last write */
    bool has_strangers; /* owners in another pid namespace, whose end cannot be seen */

    GByteArray *notes;
    uint64_t notes_sequence;
    uint8_t copy[SEGMENT_BYTES_MAX];
};

static uint64_t now_ms(void) { return clock_ticks(false) / NS_PER_MS; }

static void flush_notes(struct collector *collector) {
    if (!collector->notes->len) return;
    struct lane lane = {.stream = COLLECTOR_STREAM, .kind = LANE_NOTES};
    struct segment_view view = {.state = collector->notes_sequence << 2,
                                .size = collector->notes->len,
                                .data = collector->notes->data};
    if (!drain_write(collector->drain, &collector->run, &collector->file, &lane, &view))
        collector->notes_sequence++;
    g_byte_array_set_size(collector->notes, 0);
}

static void add_note(struct note *note, void *context) {
    struct collector *collector = context;
    uint8_t bytes[NOTE_BYTES_MAX];
    note->ticks = clock_ticks(collector->run.control->use_counter);
    g_byte_array_append(collector->notes, bytes, (guint)(note_write(bytes, note) - bytes));
    if (collector->notes->len > NOTES_FLUSH_BYTES) flush_notes(collector);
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
    if (pid_namespace == collector->pid_namespace)
        watch_add(collector->watch, pid, (uint32_t)(claim >> 32));
    else
        collector->has_strangers = true;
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
    while (collector->next_pool <= control->newest_pool && collector->next_pool < POOLS_MAX) {
        g_autofree struct collected_pool *collected = g_new0(struct collected_pool, 1);
        if (pool_open(&collector->run, collector->next_pool, &collected->pool)) break;
        g_ptr_array_add(collector->pools, g_steal_pointer(&collected));
        collector->next_pool++;
    }
    collector->error = 0;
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
    if (!collector->has_strangers) collector->run.control->closed_pools = collector->next_pool;
    for (guint i = 0; i < collector->pools->len; i++)
        visit_pool(collector, collector->pools->pdata[i], false);
    return !watch_poll(collector->watch, false);
}

static void remove_pools(struct collector *collector) {
    for (guint i = 0; i < collector->pools->len && !collector->has_strangers; i++) {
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

static void collect_until_end(struct collector *collector) {
    struct run_control *control = collector->run.control;
    uint64_t started = now_ms(), next_tick = 0, next_flush = started + NOTES_FLUSH_MS, last_alive = started;
    while (true) {
        uint32_t doorbell = control->doorbell;
        bool drained = visit_pools(collector);
        uint64_t now = now_ms(), tick = CLAMP((now - started) / TICKS_FOR_A_RUN, TICK_MS, SLOWEST_TICK_MS);
        if (!drained || now >= next_tick) {
            if (folder_was_removed(collector)) return;
            if (watch_poll(collector->watch, now >= next_tick))
                last_alive = now;
            else if ((!control->forks_pending || now - last_alive > FORK_PATIENCE_MS) &&
                     !visit_pools(collector) && !watch_poll(collector->watch, false) &&
                     close_pools(collector))
                return;
            if (now >= next_tick) next_tick = now + tick;
        }
        if (!control->sample_bytes || now - started > SAMPLED_HARVEST_DELAY_MS)
            harvester_begin(collector->harvester);
        if (now >= next_flush) {
            flush_notes(collector);
            next_flush = now + NOTES_FLUSH_MS;
        }
        if (!drained)
            run_await_doorbell(control, doorbell, (next_tick > now ? next_tick - now : 1) * NS_PER_MS);
    }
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
    int problem = run_open(run_folder, &collector->run);
    if (problem) return fail(error, "cannot open the run in %s: %s", run_folder, g_strerror(-problem));
    char path[PATH_MAX];
    collector->control_fd =
        open(run_path(&collector->run, RUN_CONTROL_FILE, path).data, O_RDONLY | O_CLOEXEC);
    if (flock(collector->control_fd, LOCK_EX) || !(collector->drain = drain_new(SEGMENT_BYTES_MAX))) {
        collector->run.control->collector_beat_ns = 0;
        return fail(error, "cannot collect %s: %s", run_folder, g_strerror(errno));
    }
    collector->pid_namespace = pid_namespace_id();
    collector->next_pool = collector->run.control->closed_pools;
    collector->pools = g_ptr_array_new_with_free_func(free_pool);
    collector->watch = watch_new(add_note, collector);
    collector->harvester = harvester_new(run_folder);
    collector->file.writer = COLLECTOR_STREAM;
    collector->notes = g_byte_array_new();
    if (awaited_pid) watch_add(collector->watch, awaited_pid, 0);

    collect_until_end(collector);
    collector->run.control->collector_beat_ns = 0;
    if (!folder_was_removed(collector)) {
        flush_notes(collector);
        remove_pools(collector);
    }
    g_ptr_array_unref(collector->pools);
    harvester_finish(collector->harvester);
    g_byte_array_unref(collector->notes);
    watch_free(collector->watch);
    drain_free(collector->drain);
    close(collector->control_fd);
    return true;
}
