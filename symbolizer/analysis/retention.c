#include "symbolizer/analysis/retention.h"

#include "base/error.h"
#include "symbolizer/analysis/kept_paths.h"

struct scanned {
    const struct profile_process *process;
    const struct scan *scan;
    struct forest_reader reader;
    GArray *steps; /* struct joined_step; NULL until the scan's time, and if it is damaged */
    /* Its step is each one's site. A block that the program frees later had a pointer that no scan can see.
     */
    struct live_blocks lost;
    struct live_blocks gone; /* beyond the last region, by address or number */
};

struct retention {
    const struct profile *profile;
    struct live_memory *live_memory;
    struct replay_listener next;
    GArray *scanned; /* in order of time */
    GHashTable *by_process;
    const struct scan *skipped; /* the newest that no later one replaces; or NULL */
    guint joined;
    bool is_beyond;
};

struct retention *retention_new(const struct profile *profile, uint32_t pid, uint64_t until,
                                struct live_memory *live_memory, struct replay_listener next) {
    struct retention *retention = g_new(struct retention, 1);
    *retention = (struct retention){.profile = profile,
                                    .live_memory = live_memory,
                                    .next = next,
                                    .scanned = g_array_new(FALSE, FALSE, sizeof(struct scanned)),
                                    .by_process = g_hash_table_new(NULL, NULL)};
    for (guint i = profile->scans->len; i-- > 0;) {
        const struct scan *scan = &g_array_index(profile->scans, struct scan, i);
        struct scanned scanned = {.process = profile_process(profile, scan->process), .scan = scan};
        if (!scanned.process || (pid && scanned.process->pid != pid) ||
            scan->stopped > MIN(until, profile->index.cut_ticks) ||
            g_hash_table_contains(retention->by_process, scanned.process))
            continue;
        if (scan->why_skipped && !retention->skipped) retention->skipped = scan;
        if (scan->why_skipped) continue;
        g_array_prepend_val(retention->scanned, scanned);
        g_hash_table_add(retention->by_process, (void *)scanned.process);
    }
    for (guint i = 0; i < retention->scanned->len; i++) {
        struct scanned *scanned = &g_array_index(retention->scanned, struct scanned, i);
        g_hash_table_insert(retention->by_process, (void *)scanned->process, scanned);
    }
    return retention;
}

void retention_free(struct retention *retention) {
    for (guint i = 0; i < retention->scanned->len; i++) {
        struct scanned *scanned = &g_array_index(retention->scanned, struct scanned, i);
        forest_reader_deinit(&scanned->reader);
        g_clear_pointer(&scanned->steps, g_array_unref);
        live_blocks_deinit(&scanned->lost);
        live_blocks_deinit(&scanned->gone);
    }
    g_array_unref(retention->scanned);
    g_hash_table_unref(retention->by_process);
    g_free(retention);
}

static bool find_live(struct retention *retention, const struct scanned *scanned, bool is_object,
                      uint64_t key, struct live_block *out) {
    uint32_t process = scanned->process->index;
    return is_object ? live_memory_find_object(retention->live_memory, process, key, out)
                     : live_blocks_find(&live_memory_of(retention->live_memory, process)->blocks, key, out);
}

static void note_free(struct retention *retention, struct scanned *scanned,
                      const struct decoded_event *event) {
    struct live_block block;
    if (event->type == RECORD_FREE && live_blocks_take(&scanned->lost, event->address, &block))
        g_array_index(scanned->steps, struct joined_step, block.charge.site).was_freed_later = true;
    if (retention->is_beyond && !scanned->steps &&
        find_live(retention, scanned, event->type == RECORD_OBJECT_FREED, event->address, &block))
        live_blocks_place(&scanned->gone, event->address, 0, &block);
}

static void on_events(void *context, const struct profile_thread *thread, const struct decoded_event *events,
                      size_t count) {
    struct retention *retention = context;
    struct scanned *scanned = g_hash_table_lookup(retention->by_process, thread->process);
    for (size_t i = 0; scanned && (scanned->lost.count || retention->is_beyond) && i < count; i++)
        if (events[i].type == RECORD_FREE || events[i].type == RECORD_OBJECT_FREED)
            note_free(retention, scanned, &events[i]);
    if (!retention->is_beyond) retention->next.events(retention->next.context, thread, events, count);
}

static void on_fork(void *context, const struct profile_process *process) {
    struct retention *retention = context;
    if (!retention->is_beyond) retention->next.forked(retention->next.context, process);
}

static void on_end(void *context, const struct profile_process *process) {
    struct retention *retention = context;
    if (!retention->is_beyond) retention->next.ended(retention->next.context, process);
}

struct replay_listener retention_listener(struct retention *retention) {
    if (!retention->scanned->len) return retention->next;
    return (struct replay_listener){on_events, on_fork, on_end, retention, retention->next.progress};
}

uint64_t retention_instant(const struct retention *retention) {
    return retention->joined < retention->scanned->len
               ? g_array_index(retention->scanned, struct scanned, retention->joined).scan->stopped
               : UINT64_MAX;
}

void retention_look_beyond(struct retention *retention) { retention->is_beyond = true; }

static struct joined_step join_step(struct retention *retention, struct scanned *scanned,
                                    struct scan_step step) {
    struct joined_step joined = {step.parent, step.edge, step.type, NO_SITE, 0, step.kind, false};
    struct live_block block;
    if (step.kind == STEP_PLAIN ||
        !find_live(retention, scanned, step.kind == STEP_OBJECT, step.key, &block) ||
        block.charge.site >= OUTSIDE_SITE ||
        live_blocks_find(&scanned->gone, step.key, &(struct live_block){0}))
        return joined;
    joined.site = block.charge.site;
    joined.bytes = MIN(block.size, JOINED_BYTES_MAX);
    if (step.kind >= STEP_LOST_HEAD)
        live_blocks_place(&scanned->lost, step.key, 0, &block)->site = scanned->steps->len;
    return joined;
}

void retention_join(struct retention *retention) {
    struct scanned *scanned = &g_array_index(retention->scanned, struct scanned, retention->joined++);
    scanned->steps = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct joined_step)), 1);
    forest_reader_init(&scanned->reader, scanned->scan);
    for (struct scan_step step; forest_read(&scanned->reader, &step);) {
        struct joined_step joined = join_step(retention, scanned, step);
        g_array_append_val(scanned->steps, joined);
    }
    live_blocks_deinit(&scanned->gone);
    if (!scanned->reader.steps.failed) return;
    live_blocks_deinit(&scanned->lost);
    g_clear_pointer(&scanned->steps, g_array_unref);
}

static const char *keep(struct result *result, const char *text) {
    return g_string_chunk_insert_const(result->strings, text);
}

static void describe(const struct retention *retention, const struct scanned *scanned,
                     struct result *result) {
    struct retention_summary *summary = &result->retention;
    const struct scan *scan = scanned->scan;
    summary->is_scanned = true;
    summary->is_at_exit = scan->is_at_exit;
    summary->ns = profile_ns_since_start(retention->profile, scan->stopped);
    summary->pause_ns = profile_ns_since_start(retention->profile, scan->ended) -
                        profile_ns_since_start(retention->profile, scan->began);
    if (scan->why_no_lost) summary->why_no_lost = keep(result, scan->why_no_lost);
    for (guint i = 0; i < scan->notes->len; i++) warn(result->warnings, "%s", (char *)scan->notes->pdata[i]);
}

void retention_finish(struct retention *retention, struct result *result, struct namer *namer) {
    struct retention_summary *summary = &result->retention;
    const char *missing = NULL;
    struct kept_paths *paths = NULL;
    for (guint i = 0; i < retention->joined; i++) {
        const struct scanned *scanned = &g_array_index(retention->scanned, struct scanned, i);
        if (!scanned->steps) {
            warn(result->warnings, "%s is damaged, so that scan is left out.", scanned->scan->path);
            missing = "a scan is damaged";
            continue;
        }
        describe(retention, scanned, result);
        if (!paths) paths = kept_paths_new(result);
        kept_paths_add(paths, scanned->steps, scanned->reader.labels);
    }
    if (retention->skipped) {
        warn(result->warnings, "Process %u was not scanned, because %s.",
             profile_process(retention->profile, retention->skipped->process)->pid,
             retention->skipped->why_skipped);
        g_autofree char *reason =
            g_strconcat("a process was not scanned: ", retention->skipped->why_skipped, NULL);
        missing = keep(result, reason);
    }
    if (!summary->why_no_lost) summary->why_no_lost = missing;
    const char *unknown = why_blocks_are_unknown(&retention->profile->control);
    if (!summary->is_scanned && !missing)
        summary->why_no_lost =
            unknown ? unknown
                    : "no process was scanned. Record with --retainers 1, or run `memtrack snapshot`";
    summary->has_lost = !summary->why_no_lost;
    if (paths) kept_paths_finish(paths, namer);
}
