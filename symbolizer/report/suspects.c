#include "symbolizer/report/suspects.h"

#include <string.h>

#include "base/escape.h"
#include "base/order.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/top_sites.h"

enum {
    SAMPLES_NEEDED = 16, /* a leak of fewer is often missed */
    LARGE_PART = 4,      /* of the peak */
    NOTABLE_PART = 20,
    MAX_NAME = 120,
};

static int by_falling_growth(const void *left, const void *right) {
    const struct suspect *a = left, *b = right;
    return a->growth != b->growth ? ORDER(b->growth, a->growth) : strcmp(a->frame->label, b->frame->label);
}

/* From a frame's index plus one to its `struct growth_part`s. */
static GHashTable *parts_by_place(const struct result *result) {
    g_autofree uint32_t *frames = charged_frames(result);
    GHashTable *places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < result->history->cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(result->history->cohorts, struct cohort, i);
        const struct site *site = &g_array_index(result->sites, struct site, cohort->site);
        void *frame = GUINT_TO_POINTER(frames[site->node]);
        if (!frame) continue;
        GArray *parts = g_hash_table_lookup(places, frame);
        if (!parts)
            g_hash_table_insert(places, frame, parts = g_array_new(FALSE, FALSE, sizeof(struct growth_part)));
        struct growth_part part = {cohort->bytes, site->memory == MEMORY_HEAP ? result->sample_bytes : 0,
                                   cohort->born, cohort->died};
        g_array_append_val(parts, part);
    }
    return places;
}

/* The places whose growth is steady, or else those whose growth is in doubt. */
static GArray *find(const struct result *result, bool steady, guint limit) {
    GArray *suspects = g_array_new(FALSE, FALSE, sizeof(struct suspect));
    if (!result->history) return suspects;

    g_autoptr(GHashTable) places = parts_by_place(result);
    GHashTableIter each;
    g_hash_table_iter_init(&each, places);
    for (void *frame, *value; g_hash_table_iter_next(&each, &frame, &value);) {
        const GArray *parts = value;
        struct growth growth = growth_judge((const struct growth_part *)parts->data, parts->len);
        uint64_t peak = result->total[METRIC_PEAK];
        /* Start-up can take most of a short run. */
        if (growth.verdict == GROWTH_BRIEF && growth.bytes > peak / LARGE_PART)
            growth.verdict = GROWTH_STEADY;
        if (growth.verdict == GROWTH_NONE || (growth.verdict == GROWTH_STEADY) != steady) continue;
        if (!steady && growth.bytes < peak / NOTABLE_PART) continue;
        double rate = (double)growth.bytes * 1e9 / ((double)result->history->step_ns * growth.steps);
        struct suspect suspect = {&g_array_index(result->frames, struct frame, GPOINTER_TO_UINT(frame) - 1),
                                  growth.bytes, (uint64_t)MIN(rate, 0x1p62), growth.verdict};
        g_array_append_val(suspects, suspect);
    }
    g_array_sort(suspects, by_falling_growth);
    return g_array_set_size(suspects, MIN(suspects->len, limit));
}

GArray *leak_suspects(const struct result *result, guint limit) { return find(result, true, limit); }

char *leak_doubt(const struct result *result) {
    g_autoptr(GArray) suspects = leak_suspects(result, 1), doubts = find(result, false, 1);
    const struct suspect *doubt = doubts->len ? (const struct suspect *)doubts->data : NULL;
    if (!doubt || (suspects->len && g_array_index(suspects, struct suspect, 0).growth >= doubt->growth))
        return suspects->len || !result->sample_bytes || !result->history
                   ? NULL
                   : g_strdup_printf(
                         "Nothing was seen to grow, but a leak under %s has too few samples to tell.",
                         display_bytes(result->sample_bytes * SAMPLES_NEEDED).text);

    g_autofree char *name = display_name(doubt->frame), *text = escape_terminal(name, MAX_NAME);
    return g_strdup_printf("%s grew by %s, %s to tell whether it leaks. Record for longer%s.", text,
                           display_bytes(doubt->growth).text,
                           doubt->verdict == GROWTH_FEW_SAMPLES ? "with too few samples"
                           : doubt->verdict == GROWTH_FEW_STEPS ? "in too few steps"
                                                                : "too late in the run",
                           doubt->verdict == GROWTH_FEW_SAMPLES ? ", or sample more densely" : "");
}
