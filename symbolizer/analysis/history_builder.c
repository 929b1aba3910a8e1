#include "symbolizer/analysis/history_builder.h"

#include "base/order.h"
#include "base/wide_keys.h"
#include "symbolizer/analysis/rss.h"

enum {
    LAST_STEPS = 5,
    REGIONS_MAX = 200,
    STEP_SHIFT = 25
}; /* a charge's time is its step, and how far into the step */

struct history_builder {
    const struct profile *profile;
    struct history *history;
    uint64_t edges[HISTORY_STEPS + 1]; /* ticks; the last only scales the last step */
    double scale;                      /* from ticks in this step to the low bits of `now` */
    uint32_t step, now;
    uint64_t ticks, live[MEMORY_KIND_COUNT], peak, peak_ticks;
    GHashTable *cohorts;         /* site, born, died, fate and leaked in one key, to the cohort's index */
    struct own_peaks *own_peaks; /* or NULL */
};

static uint64_t sum(const uint64_t live[MEMORY_KIND_COUNT]) {
    return live[MEMORY_HEAP] + live[MEMORY_MAPPED];
}

static void begin_step(struct history_builder *history_builder, uint32_t step) {
    history_builder->step = step;
    history_builder->scale =
        (1 << STEP_SHIFT) / ((double)(history_builder->edges[step + 1] - history_builder->edges[step]) + 1);
    memcpy(history_builder->history->moments[step].live, history_builder->live, sizeof history_builder->live);
}

struct history_builder *history_builder_new(const struct profile *profile, uint64_t from_ns, uint64_t to_ns) {
    struct history *history = g_new0(struct history, 1);
    history->start_ns = from_ns;
    history->step_ns = (to_ns > from_ns ? to_ns - from_ns : 0) / HISTORY_STEPS + 1;
    history->details = g_array_new(FALSE, TRUE, sizeof(struct site_details));
    history->cohorts = g_array_new(FALSE, FALSE, sizeof(struct cohort));
    history->regions = g_array_new(FALSE, FALSE, sizeof(struct marked_region));
    struct history_builder *history_builder = g_new0(struct history_builder, 1);
    history_builder->profile = profile;
    history_builder->history = history;
    history_builder->cohorts = wide_key_table_new();
    for (uint64_t i = 0; i <= HISTORY_STEPS; i++)
        history_builder->edges[i] =
            timebase_ticks(&profile->timebase, profile->control.origin.ns + from_ns + i * history->step_ns);
    begin_step(history_builder, 0);
    return history_builder;
}

void history_builder_free(struct history_builder *history_builder) {
    history_free(history_builder->history);
    g_hash_table_unref(history_builder->cohorts);
    g_clear_pointer(&history_builder->own_peaks, own_peaks_free);
    g_free(history_builder);
}

void history_builder_follow_peaks(struct history_builder *history_builder, const struct roster *roster,
                                  const struct accounts *accounts) {
    history_builder->own_peaks = own_peaks_new(roster, accounts);
}

void history_builder_move_to(struct history_builder *history_builder, uint64_t ticks) {
    history_builder->ticks = ticks = MAX(ticks, history_builder->ticks);
    while (history_builder->step < HISTORY_STEPS - 1 &&
           ticks >= history_builder->edges[history_builder->step + 1])
        begin_step(history_builder, history_builder->step + 1);
    uint64_t edge = history_builder->edges[history_builder->step];
    double into_step = ticks > edge ? (double)(ticks - edge) * history_builder->scale : 0;
    history_builder->now =
        history_builder->step << STEP_SHIFT | (uint32_t)MIN(into_step, (1 << STEP_SHIFT) - 1);
}

void history_builder_pass_end(struct history_builder *history_builder) {
    while (history_builder->step < HISTORY_STEPS - 1) begin_step(history_builder, history_builder->step + 1);
    history_builder->now = (uint32_t)HISTORY_STEPS << STEP_SHIFT;
}

void history_builder_allocated(struct history_builder *history_builder, struct charge *charge,
                               enum memory_kind memory, uint64_t bytes) {
    struct history *history = history_builder->history;
    charge->born = history_builder->now;
    while (charge->site >= history->details->len)
        g_array_append_vals(history->details, &(struct site_details){.smallest = UINT64_MAX}, 1);
    struct site_details *details = &g_array_index(history->details, struct site_details, charge->site);
    details->smallest = MIN(details->smallest, bytes);
    details->largest = MAX(details->largest, bytes);
    if (history_builder->own_peaks)
        own_peaks_allocated(history_builder->own_peaks, charge->site, bytes, (uint8_t)history_builder->step,
                            &details->shares);

    history_builder->live[memory] += bytes;
    struct moment *moment = &history->moments[history_builder->step];
    if (sum(history_builder->live) <= sum(moment->live)) return;
    memcpy(moment->live, history_builder->live, sizeof moment->live);
    if (sum(history_builder->live) <= history_builder->peak) return;
    history_builder->peak = sum(history_builder->live);
    history_builder->peak_ticks = history_builder->ticks;
}

static void add_to_cohort(struct history_builder *history_builder, struct cohort cohort) {
    GArray *all = history_builder->history->cohorts;
    void *key = (void *)((uint64_t)cohort.site << 32 |
                         (unsigned)(cohort.born << 16 | cohort.died << 8 | cohort.fate << 1 | cohort.leaked));
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(history_builder->cohorts, key));
    if (number)
        g_array_index(all, struct cohort, number - 1).bytes += cohort.bytes;
    else
        g_hash_table_insert(history_builder->cohorts, key,
                            GUINT_TO_POINTER(g_array_append_val(all, cohort)->len));
}

void history_builder_released(struct history_builder *history_builder, struct charge charge,
                              enum memory_kind memory, uint64_t bytes, bool leaked, enum fate fate) {
    struct history *history = history_builder->history;
    history_builder->live[memory] -= bytes;
    struct site_details *details = &g_array_index(history->details, struct site_details, charge.site);
    if (history_builder->own_peaks)
        own_peaks_released(history_builder->own_peaks, charge.site, bytes, &details->shares);
    details->freed += !leaked;
    if (!leaked)
        details->lifetimes_ns +=
            (double)(history_builder->now - charge.born) * (double)history->step_ns / (1 << STEP_SHIFT);

    struct cohort cohort = {
        bytes, charge.site, charge.born >> STEP_SHIFT, history_builder->now >> STEP_SHIFT, leaked, fate};
    if ((cohort.born == cohort.died && !leaked && fate == FATE_EXACT) || !bytes) return;
    add_to_cohort(history_builder, cohort);
}

static void checkpoint_details(GArray *all, struct checkpoint *checkpoint) {
    g_array_set_size(all, checkpoint_count(checkpoint, all->len));
    for (guint i = 0; i < all->len; i++) {
        struct site_details *details = &g_array_index(all, struct site_details, i);
        CHECKPOINT_FIELD(checkpoint, details->smallest);
        CHECKPOINT_FIELD(checkpoint, details->largest);
        CHECKPOINT_FIELD(checkpoint, details->freed);
        checkpoint_double(checkpoint, &details->lifetimes_ns);
    }
    checkpoint_require(checkpoint, all->len <= checkpoint->site_count);
}

static uint8_t new_step(const struct checkpoint *checkpoint, uint32_t step) {
    return (uint8_t)(checkpoint_time(checkpoint, (2 * step + 1) << (STEP_SHIFT - 1)) >> STEP_SHIFT);
}

static void checkpoint_cohorts(struct history_builder *history_builder, struct checkpoint *checkpoint) {
    const GArray *all = history_builder->history->cohorts;
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, all->len); i < count; i++) {
        struct cohort cohort =
            checkpoint->restoring ? (struct cohort){0} : g_array_index(all, struct cohort, i);
        CHECKPOINT_FIELD(checkpoint, cohort.bytes);
        CHECKPOINT_FIELD(checkpoint, cohort.site);
        CHECKPOINT_FIELD(checkpoint, cohort.born);
        CHECKPOINT_FIELD(checkpoint, cohort.died);
        CHECKPOINT_FIELD(checkpoint, cohort.leaked);
        CHECKPOINT_FIELD(checkpoint, cohort.fate);
        if (!checkpoint->restoring ||
            !checkpoint_require(checkpoint, cohort.fate < FATE_COUNT && cohort.died < HISTORY_STEPS &&
                                                cohort.born <= cohort.died &&
                                                cohort.site < checkpoint->site_count))
            continue;
        cohort.born = new_step(checkpoint, cohort.born);
        cohort.died = new_step(checkpoint, cohort.died);
        if (cohort.born != cohort.died || cohort.leaked || cohort.fate != FATE_EXACT)
            add_to_cohort(history_builder, cohort);
    }
}

/* A saved step goes to each new one that it overlaps, where it is the highest. */
static void checkpoint_moments(struct history_builder *history_builder, struct checkpoint *checkpoint,
                               uint32_t last) {
    struct moment *moments = history_builder->history->moments;
    for (uint32_t i = 0; i <= last; i++) {
        uint64_t live[MEMORY_KIND_COUNT];
        for (int memory = 0; memory < MEMORY_KIND_COUNT; memory++)
            live[memory] = checkpoint_number(checkpoint, moments[i].live[memory]);
        if (!checkpoint->restoring) continue;
        for (uint32_t step = checkpoint_time(checkpoint, i << STEP_SHIFT) >> STEP_SHIFT;
             step <= checkpoint_time(checkpoint, ((i + 1) << STEP_SHIFT) - 1) >> STEP_SHIFT; step++)
            if (sum(live) >= sum(moments[step].live)) memcpy(moments[step].live, live, sizeof live);
    }
}

void history_builder_checkpoint(struct history_builder *history_builder, struct checkpoint *checkpoint) {
    struct history *history = history_builder->history;
    uint64_t step_ns = checkpoint_number(checkpoint, history->step_ns);
    uint64_t now = checkpoint_number(checkpoint, history_builder->now), last = now >> STEP_SHIFT;
    if (!checkpoint_require(checkpoint, last < HISTORY_STEPS)) return;
    if (checkpoint->restoring) {
        g_clear_pointer(&history_builder->own_peaks, own_peaks_free);
        checkpoint->step_ratio = (double)step_ns / (double)history->step_ns;
        checkpoint->latest_time = ((uint32_t)HISTORY_STEPS << STEP_SHIFT) - 1;
        checkpoint->latest_time = history_builder->now = checkpoint_time(checkpoint, (uint32_t)now);
        begin_step(history_builder, history_builder->now >> STEP_SHIFT);
    }
    CHECKPOINT_FIELD(checkpoint, history_builder->ticks);
    CHECKPOINT_FIELD(checkpoint, history_builder->peak);
    CHECKPOINT_FIELD(checkpoint, history_builder->peak_ticks);
    for (int memory = 0; memory < MEMORY_KIND_COUNT; memory++)
        CHECKPOINT_FIELD(checkpoint, history_builder->live[memory]);
    checkpoint_moments(history_builder, checkpoint, (uint32_t)last);
    checkpoint_details(history->details, checkpoint);
    checkpoint_cohorts(history_builder, checkpoint);
}

static void add_rss(struct history_builder *history_builder, uint32_t pid) {
    g_autoptr(GArray) samples = rss_over_time(history_builder->profile, pid);
    const struct rss_sample *all = (const struct rss_sample *)samples->data;
    guint next = 0;
    for (uint32_t step = 0; step < HISTORY_STEPS; step++) {
        while (next < samples->len && all[next].ticks <= history_builder->edges[step]) next++;
        uint64_t *rss = &history_builder->history->moments[step].rss;
        *rss = next ? all[next - 1].bytes : 0;
        for (; next < samples->len && all[next].ticks <= history_builder->edges[step + 1]; next++)
            *rss = MAX(*rss, all[next].bytes);
    }
}

DEFINE_ORDER(by_site, struct cohort, site)

/* Freeing a heap of small objects one by one can take as long as it took to fill. */
static void count_tear_down_steps(const struct profile *profile, struct history *history, uint32_t pid) {
    uint64_t end_ns = history->start_ns + HISTORY_STEPS * history->step_ns;
    history->tear_downs = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        if ((pid && process->pid != pid) || !process->exit_began_at ||
            profile_ns_since_start(profile, process->ended_at) + LAST_STEPS * history->step_ns < end_ns)
            continue;
        uint64_t began = process->exit_began_at;
        if (process->exit_held_from) began = MIN(began, process->exit_held_from);
        uint64_t ns = end_ns - MIN(profile_ns_since_start(profile, began), end_ns);
        int steps = (int)MIN(ns / history->step_ns, HISTORY_STEPS - 1);
        g_hash_table_insert(history->tear_downs, GUINT_TO_POINTER(process->pid), GINT_TO_POINTER(steps));
        history->tear_down_steps = MAX(history->tear_down_steps, steps);
    }
}

static void keep_shares(struct history_builder *history_builder, const GArray *sites) {
    struct history *history = history_builder->history;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = &g_array_index(sites, struct site, i);
        struct site_shares *shares = &g_array_index(history->details, struct site_details, i).shares;
        shares->leaked = site->value[METRIC_LEAKED];
        for (int slot = 0; !history_builder->own_peaks && slot < SCOPE_COUNT * AMONG_COUNT; slot++)
            shares->peak[slot / AMONG_COUNT][slot % AMONG_COUNT] = site->value[METRIC_PEAK];
    }
    if (history_builder->own_peaks) own_peaks_finish(history_builder->own_peaks, history);
}

void history_builder_finish(struct history_builder *history_builder, uint32_t pid, struct result *result) {
    const struct profile *profile = history_builder->profile;
    struct history *history = result->history = history_builder->history;
    g_array_sort(history->cohorts, by_site);
    g_array_set_size(history->details, result->sites->len);
    history->peak_ns = profile_ns_since_start(profile, history_builder->peak_ticks);
    count_tear_down_steps(profile, history, pid);
    keep_shares(history_builder, result->sites);
    add_rss(history_builder, pid);
    for (guint i = 0; i < MIN(profile->regions->len, REGIONS_MAX); i++) {
        const struct profile_region *turn = &g_array_index(profile->regions, struct profile_region, i);
        struct marked_region region = {g_string_chunk_insert_const(result->strings, turn->name),
                                       profile_ns_since_start(profile, turn->begin),
                                       MIN(profile_ns_since_start(profile, turn->end),
                                           history->start_ns + HISTORY_STEPS * history->step_ns)};
        if (region.from_ns <= region.to_ns) g_array_append_val(history->regions, region);
    }
    history_builder->history = NULL;
}
