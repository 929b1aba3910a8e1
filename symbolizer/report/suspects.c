#include "symbolizer/report/suspects.h"

#include "symbolizer/base/order.h"
#include "symbolizer/report/top_sites.h"

enum {
    GROWTH_MIN = 256 << 10,
    PARTS = 6,
    STEPS_MIN = HISTORY_STEPS * 3 / 10,  /* that the growth must last */
    WIND_DOWN_STEPS = HISTORY_STEPS / 5, /* at the end, in which it may stop or be freed */
};

/*
 * Only the lowest value in each part of the span counts, so that garbage awaiting collection is no growth. It
 * must rise from every part to the next: a cache levels off, and a table that doubles rests in between.
 */
static bool judge(const uint64_t live[HISTORY_STEPS], uint64_t step_ns, struct suspect *suspect) {
    int first = 0, top = 0;
    while (first < HISTORY_STEPS - 1 && !live[first]) first++;
    for (int step = 0; step < HISTORY_STEPS; step++) top = live[step] > live[top] ? step : top;
    int span = top + 1 - first;
    if (span < STEPS_MIN || top < HISTORY_STEPS - WIND_DOWN_STEPS) return false;

    uint64_t floors[PARTS];
    for (int part = 0; part < PARTS; part++) {
        floors[part] = UINT64_MAX;
        for (int step = first + span * part / PARTS; step < first + span * (part + 1) / PARTS; step++)
            floors[part] = MIN(floors[part], live[step]);
    }
    suspect->growth = live[top] - live[first];
    for (int part = 1; part < PARTS; part++)
        if (floors[part] <= floors[part - 1] + suspect->growth / (PARTS * 5UL)) return false;
    double rate = (double)suspect->growth * 1e9 / ((double)step_ns * (span - 1));
    suspect->bytes_per_second = (uint64_t)MIN(rate, 0x1p62);
    return suspect->growth >= GROWTH_MIN;
}

static int by_falling_growth(const void *left, const void *right) {
    const struct suspect *a = left, *b = right;
    return a->growth != b->growth ? ORDER(b->growth, a->growth) : strcmp(a->frame->label, b->frame->label);
}

GArray *leak_suspects(const struct result *result, guint limit) {
    GArray *suspects = g_array_new(FALSE, FALSE, sizeof(struct suspect));
    if (!result->history) return suspects;
    g_autofree uint32_t *frames = charged_frames(result);
    g_autoptr(GHashTable) changes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < result->history->cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(result->history->cohorts, struct cohort, i);
        void *frame = GUINT_TO_POINTER(frames[g_array_index(result->sites, struct site, cohort->site).node]);
        if (!frame) continue;
        uint64_t *change = g_hash_table_lookup(changes, frame);
        if (!change) g_hash_table_insert(changes, frame, change = g_new0(uint64_t, HISTORY_STEPS + 1));
        change[cohort->born] += cohort->bytes;
        change[cohort->died] -= cohort->bytes;
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, changes);
    for (void *frame, *value; g_hash_table_iter_next(&each, &frame, &value);) {
        uint64_t *live = value;
        for (int step = 1; step < HISTORY_STEPS; step++) live[step] += live[step - 1];
        struct suspect suspect = {
            .frame = &g_array_index(result->frames, struct frame, GPOINTER_TO_UINT(frame) - 1)};
        if (judge(live, result->history->step_ns, &suspect)) g_array_append_val(suspects, suspect);
    }
    g_array_sort(suspects, by_falling_growth);
    return g_array_set_size(suspects, MIN(suspects->len, limit));
}
