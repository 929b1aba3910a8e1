#include "runner/collector/segment_store.h"

enum { FOLD_PATIENCE_MS = 10, BACKLOG_CHUNKS_MAX = 256 };

struct taken_segment {
    struct lane lane;
    struct segment *segment;
    uint64_t state;
};

struct segment_store {
    const struct run *run;
    void (*see_metadata)(const struct segment_view *view, uint32_t index, void *context);
    struct folding *folding; /* or NULL */
    GArray *taken;
    struct drain *drain;
    struct chunk_file file, backlog;
    uint32_t handed_parts, backlog_chunks; /* the latter since then */
    uint8_t copy[SEGMENT_BYTES_MAX];
};

struct segment_store *segment_store_new(const struct run *run, struct harvester *harvester,
                                        void (*see_metadata)(const struct segment_view *view, uint32_t index,
                                                             void *context)) {
    struct drain *drain = drain_new(SEGMENT_BYTES_MAX, RAW_LEVEL);
    if (!drain) return NULL;
    struct segment_store *store = g_new0(struct segment_store, 1);
    store->run = run;
    store->see_metadata = see_metadata;
    /* Folding keeps every stack, in memory and on disk. Digests keep up with a sampled run by themselves. */
    if (!run->control->max_size || !run->control->sample_bytes) store->folding = folding_new(run, harvester);
    store->taken = g_array_new(FALSE, FALSE, sizeof(struct taken_segment));
    store->drain = drain;
    store->file = (struct chunk_file){CHUNK_FILE_PREFIX, COLLECTOR_STREAM, 0};
    store->backlog = (struct chunk_file){BACKLOG_FILE_PREFIX, COLLECTOR_STREAM, 0};
    return store;
}

static void hand_over_backlog(struct segment_store *store) {
    if (!store->backlog_chunks) return;
    for (store->backlog.part++; store->handed_parts < store->backlog.part; store->handed_parts++)
        folding_take_backlog(store->folding,
                             (struct chunk_file){BACKLOG_FILE_PREFIX, COLLECTOR_STREAM, store->handed_parts});
    store->backlog_chunks = 0;
}

bool segment_store_end_folding(struct segment_store *store, uint64_t patience_ms) {
    if (!store->folding) return true;
    if (patience_ms) hand_over_backlog(store);
    return folding_finish(g_steal_pointer(&store->folding), patience_ms);
}

void segment_store_free(struct segment_store *store) {
    g_array_unref(store->taken);
    drain_free(store->drain);
    g_free(store);
}

void segment_store_use_shortcuts(struct segment_store *store, struct shortcuts *table) {
    if (store->folding) folding_use_shortcuts(store->folding, table);
}

void segment_store_offer(struct segment_store *store, const struct metadata *metadata) {
    if (store->folding) folding_offer(store->folding, metadata);
}

int segment_store_write(struct segment_store *store, const struct lane *lane,
                        const struct segment_view *view) {
    return drain_write(store->drain, store->run, &store->file, lane, view);
}

static int store_raw(struct segment_store *store, const struct lane *lane, uint32_t index, uint64_t state,
                     void *context) {
    if (lane->kind == LANE_EVENTS && store->run->control->fullness) return 0;
    struct segment_view view;
    if (!segment_read(lane, lane_segment(lane, index), store->copy, &view) || view.state != state) return 0;
    if (lane->kind == LANE_METADATA) store->see_metadata(&view, index, context);
    bool folds_later = store->folding && lane->kind == LANE_EVENTS && !view.label.links;
    int error =
        drain_write(store->drain, store->run, folds_later ? &store->backlog : &store->file, lane, &view);
    if (error) return error;
    store->backlog_chunks += folds_later;
    segment_release(lane_segment(lane, index), &view);
    return 1;
}

int segment_store_drain(struct segment_store *store, const struct lane *lane, bool also_open, void *context) {
    uint32_t oldest = 0;
    uint64_t oldest_state = UINT64_MAX;
    for (uint32_t i = 0; i < lane->segments; i++) {
        uint64_t state = lane_segment(lane, i)->state;
        if (!state || state >= oldest_state || !(also_open || segment_phase(state) == SEGMENT_SEALED))
            continue;
        oldest = i;
        oldest_state = state;
    }
    return oldest_state == UINT64_MAX ? 0 : store_raw(store, lane, oldest, oldest_state, context);
}

int segment_store_take(struct segment_store *store, const struct lane *lane, struct handed_segments *handed) {
    if (!store->folding || store->run->control->keeps_raw)
        return segment_store_drain(store, lane, false, NULL);
    uint64_t states[EVENT_SEGMENTS], newest = 0, now = 0;
    uint32_t sealed = 0;
    for (uint32_t i = 0; i < EVENT_SEGMENTS; i++) {
        states[i] = lane_segment(lane, i)->state;
        if (segment_phase(states[i]) != SEGMENT_SEALED) continue;
        newest = MAX(newest, states[i]);
        sealed++;
    }
    for (uint32_t i = 0; sealed && i < EVENT_SEGMENTS; i++) {
        if (segment_phase(states[i]) != SEGMENT_SEALED) continue;
        if (!now) now = clock_ms();
        bool is_handed = handed->state[i] == states[i];
        /* The thread that folds is at the oldest. */
        if (lane_segment(lane, i)->label.links || (sealed > 1 && states[i] == newest) ||
            (is_handed && now - handed->at_ms[i] > FOLD_PATIENCE_MS))
            return store_raw(store, lane, i, states[i], NULL);
        if (is_handed) continue;
        handed->state[i] = states[i];
        handed->at_ms[i] = now;
        g_array_append_vals(store->taken, (&(struct taken_segment){*lane, lane_segment(lane, i), states[i]}),
                            1);
    }
    return 0;
}

static bool backlog_is_due(const struct segment_store *store) {
    return store->backlog_chunks >= BACKLOG_CHUNKS_MAX ||
           (store->backlog_chunks && folding_is_idle(store->folding));
}

bool segment_store_has_taken(const struct segment_store *store) {
    return store->folding && (store->taken->len || backlog_is_due(store));
}

void segment_store_hand_over(struct segment_store *store) {
    if (backlog_is_due(store)) hand_over_backlog(store);
    for (guint i = 0; i < store->taken->len; i++) {
        const struct taken_segment *taken = &g_array_index(store->taken, struct taken_segment, i);
        folding_take_segment(store->folding, &taken->lane, taken->segment, taken->state);
    }
    g_array_set_size(store->taken, 0);
}
