#include "symbolizer/analysis/historian.h"

#include "symbolizer/analysis/rss.h"
#include "symbolizer/base/order.h"
#include "symbolizer/base/wide_keys.h"

enum { REGIONS_MAX = 200, STEP_SHIFT = 25 }; /* a charge's time is its step, and how far into the step */

struct historian {
    const struct profile *profile;
    struct history *history;
    uint64_t edges[HISTORY_STEPS + 1]; /* ticks; the last only scales the last step */
    double scale;                      /* from ticks in this step to the low bits of `now` */
    uint32_t step, now;
    uint64_t ticks, live[MEMORY_KIND_COUNT], peak, peak_ticks;
    GHashTable *cohorts; /* site, born, died and leaked in one key, to the cohort's index */
};

static uint64_t sum(const uint64_t live[MEMORY_KIND_COUNT]) {
    return live[MEMORY_HEAP] + live[MEMORY_MAPPED];
}

static void begin_step(struct historian *historian, uint32_t step) {
    historian->step = step;
    historian->scale =
        (1 << STEP_SHIFT) / ((double)(historian->edges[step + 1] - historian->edges[step]) + 1);
    memcpy(historian->history->moments[step].live, historian->live, sizeof historian->live);
}

struct historian *historian_new(const struct profile *profile, uint64_t from_ns, uint64_t to_ns) {
    struct history *history = g_new0(struct history, 1);
    history->start_ns = from_ns;
    history->step_ns = (to_ns > from_ns ? to_ns - from_ns : 0) / HISTORY_STEPS + 1;
    history->details = g_array_new(FALSE, TRUE, sizeof(struct site_details));
    history->cohorts = g_array_new(FALSE, FALSE, sizeof(struct cohort));
    history->regions = g_array_new(FALSE, FALSE, sizeof(struct marked_region));
    struct historian *historian = g_new0(struct historian, 1);
    historian->profile = profile;
    historian->history = history;
    historian->cohorts = wide_key_table_new();
    for (uint64_t i = 0; i <= HISTORY_STEPS; i++)
        historian->edges[i] =
            timebase_ticks(&profile->timebase, profile->control.origin.ns + from_ns + i * history->step_ns);
    begin_step(historian, 0);
    return historian;
}

void historian_move_to(struct historian *historian, uint64_t ticks) {
    historian->ticks = ticks = MAX(ticks, historian->ticks);
    while (historian->step < HISTORY_STEPS - 1 && ticks >= historian->edges[historian->step + 1])
        begin_step(historian, historian->step + 1);
    uint64_t edge = historian->edges[historian->step];
    double into_step = ticks > edge ? (double)(ticks - edge) * historian->scale : 0;
    historian->now = historian->step << STEP_SHIFT | (uint32_t)MIN(into_step, (1 << STEP_SHIFT) - 1);
}

void historian_pass_end(struct historian *historian) {
    while (historian->step < HISTORY_STEPS - 1) begin_step(historian, historian->step + 1);
    historian->now = (uint32_t)HISTORY_STEPS << STEP_SHIFT;
}

void historian_allocated(struct historian *historian, struct charge *charge, enum memory_kind memory,
                         uint64_t bytes) {
    struct history *history = historian->history;
    charge->born = historian->now;
    while (charge->site >= history->details->len)
        g_array_append_vals(history->details, &(struct site_details){.smallest = UINT64_MAX}, 1);
    struct site_details *details = &g_array_index(history->details, struct site_details, charge->site);
    details->smallest = MIN(details->smallest, bytes);
    details->largest = MAX(details->largest, bytes);

    historian->live[memory] += bytes;
    struct moment *moment = &history->moments[historian->step];
    if (sum(historian->live) <= sum(moment->live)) return;
    memcpy(moment->live, historian->live, sizeof moment->live);
    if (sum(historian->live) <= historian->peak) return;
    historian->peak = sum(historian->live);
    historian->peak_ticks = historian->ticks;
}

void historian_released(struct historian *historian, struct charge charge, enum memory_kind memory,
                        uint64_t bytes, bool leaked) {
    struct history *history = historian->history;
    historian->live[memory] -= bytes;
    struct site_details *details = &g_array_index(history->details, struct site_details, charge.site);
    details->freed += !leaked;
    if (!leaked)
        details->lifetimes_ns +=
            (double)(historian->now - charge.born) * (double)history->step_ns / (1 << STEP_SHIFT);

    struct cohort cohort = {0, charge.site, charge.born >> STEP_SHIFT, historian->now >> STEP_SHIFT, leaked};
    if ((cohort.born == cohort.died && !leaked) || !bytes) return;
    void *key =
        (void *)((uint64_t)cohort.site << 32 | (unsigned)(cohort.born << 16 | cohort.died << 8 | leaked));
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(historian->cohorts, key));
    if (!number)
        g_hash_table_insert(historian->cohorts, key,
                            GUINT_TO_POINTER(number = g_array_append_val(history->cohorts, cohort)->len));
    g_array_index(history->cohorts, struct cohort, number - 1).bytes += bytes;
}

static uint64_t since_start(const struct profile *profile, uint64_t ticks) {
    uint64_t ns = timebase_ns(&profile->timebase, ticks);
    return ns > profile->control.origin.ns ? ns - profile->control.origin.ns : 0;
}

static void add_rss(struct historian *historian, uint32_t pid) {
    g_autoptr(GArray) samples = rss_over_time(historian->profile, pid);
    const struct rss_sample *all = (const struct rss_sample *)samples->data;
    guint next = 0;
    for (uint32_t step = 0; step < HISTORY_STEPS; step++) {
        while (next < samples->len && all[next].ticks <= historian->edges[step]) next++;
        uint64_t *rss = &historian->history->moments[step].rss;
        *rss = next ? all[next - 1].bytes : 0;
        for (; next < samples->len && all[next].ticks <= historian->edges[step + 1]; next++)
            *rss = MAX(*rss, all[next].bytes);
    }
}

DEFINE_ORDER(by_site, struct cohort, site)

void historian_finish(struct historian *historian, uint32_t pid, struct result *result) {
    const struct profile *profile = historian->profile;
    struct history *history = result->history = historian->history;
    g_hash_table_unref(historian->cohorts);
    g_array_sort(history->cohorts, by_site);
    g_array_set_size(history->details, result->sites->len);
    history->peak_ns = since_start(profile, historian->peak_ticks);
    add_rss(historian, pid);
    for (guint i = 0; i < MIN(profile->regions->len, REGIONS_MAX); i++) {
        const struct profile_region *turn = &g_array_index(profile->regions, struct profile_region, i);
        struct marked_region region = {
            g_string_chunk_insert_const(result->strings, turn->name), since_start(profile, turn->begin),
            MIN(since_start(profile, turn->end), history->start_ns + HISTORY_STEPS * history->step_ns)};
        if (region.from_ns <= region.to_ns) g_array_append_val(history->regions, region);
    }
    g_free(historian);
}
