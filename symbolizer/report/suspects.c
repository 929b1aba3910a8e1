#include "symbolizer/report/suspects.h"

#include <string.h>

#include "base/escape.h"
#include "base/order.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/survivors.h"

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

/* From a frame's index plus one to its cohorts. */
static GHashTable *cohorts_by_place(const struct result *result) {
    GHashTable *places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < result->history->cohorts->len; i++) {
        struct cohort *cohort = &g_array_index(result->history->cohorts, struct cohort, i);
        const struct site *site = &g_array_index(result->sites, struct site, cohort->site);
        struct blame blame = result->blames[site->node];
        void *frame = GUINT_TO_POINTER(blame.site);
        if (!frame || site->holds_objects || (blame.is_bookkeeping && result->object_sample_bytes)) continue;
        GPtrArray *cohorts = g_hash_table_lookup(places, frame);
        if (!cohorts) g_hash_table_insert(places, frame, cohorts = g_ptr_array_new());
        g_ptr_array_add(cohorts, cohort);
    }
    return places;
}

static struct growth judge_place(const struct result *result, const GPtrArray *cohorts, bool *is_estimate) {
    uint64_t by_fate[FATE_COUNT] = {0};
    bool old_deaths[HISTORY_STEPS + 1] = {0};
    for (guint i = 0; i < cohorts->len; i++) {
        const struct cohort *cohort = cohorts->pdata[i];
        by_fate[cohort->fate] += cohort->bytes;
        old_deaths[cohort->died] |= cohort->fate == FATE_DIED_OLD || cohort->fate == FATE_DIED_PROVEN;
    }
    struct survivors survivors = survivors_judge(by_fate, result->object_sample_bytes);
    g_autofree struct growth_part *parts = g_new(struct growth_part, cohorts->len);
    *is_estimate = false;
    for (guint i = 0; i < cohorts->len; i++) {
        const struct cohort *cohort = cohorts->pdata[i];
        parts[i] = (struct growth_part){
            cohort->fate ? (uint64_t)((double)cohort->bytes * survivors.share[cohort->fate]) : cohort->bytes,
            site_sample_bytes(result, &g_array_index(result->sites, struct site, cohort->site)), cohort->born,
            survivors_end(cohort, old_deaths)};
        *is_estimate |= parts[i].bytes && parts[i].sample_bytes;
    }
    struct growth growth = growth_judge(parts, cohorts->len, result->history->tear_down_steps);
    if (growth.verdict != GROWTH_NONE && survivors.is_doubtful) growth.verdict = GROWTH_UNTESTED;
    /* A few objects get old by chance, and nothing may have tested them since. */
    if (growth.verdict != GROWTH_NONE && by_fate[FATE_EXACT] < growth.bytes / 2 &&
        growth.bytes < SAMPLES_NEEDED * result->object_sample_bytes)
        growth.verdict = GROWTH_FEW_SAMPLES;
    return growth;
}

/* Lists the places whose growth is steady, and those whose growth is in doubt. */
static void judge_places(const struct result *result, GArray *suspects, GArray *doubts) {
    g_autoptr(GHashTable) places = cohorts_by_place(result);
    GHashTableIter each;
    g_hash_table_iter_init(&each, places);
    for (void *frame, *value; g_hash_table_iter_next(&each, &frame, &value);) {
        const struct frame *place = &g_array_index(result->frames, struct frame, GPOINTER_TO_UINT(frame) - 1);
        bool is_estimate;
        struct growth growth = judge_place(result, value, &is_estimate);
        uint64_t peak = result->total[METRIC_PEAK];
        /* Start-up can take most of a short run. */
        if (growth.verdict == GROWTH_BRIEF && growth.bytes > peak / LARGE_PART)
            growth.verdict = GROWTH_STEADY;
        bool is_steady = growth.verdict == GROWTH_STEADY;
        if (growth.verdict == GROWTH_NONE || (!is_steady && growth.bytes < peak / NOTABLE_PART)) continue;
        double rate = (double)growth.bytes * 1e9 / ((double)result->history->step_ns * growth.steps);
        struct suspect suspect = {place, growth.bytes, (uint64_t)MIN(rate, 0x1p62), growth.verdict,
                                  is_estimate};
        g_array_append_val(is_steady ? suspects : doubts, suspect);
    }
    g_array_sort(suspects, by_falling_growth);
    g_array_sort(doubts, by_falling_growth);
}

static char *say_doubt(const struct result *result, const GArray *suspects, const GArray *doubts) {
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
                           : doubt->verdict == GROWTH_UNTESTED  ? "with too few full collections"
                           : doubt->verdict == GROWTH_FEW_STEPS ? "in too few steps"
                                                                : "too late in the run",
                           doubt->verdict == GROWTH_FEW_SAMPLES ? ", or sample more densely" : "");
}

GArray *leak_suspects(const struct result *result, guint limit, char **doubt) {
    GArray *suspects = g_array_new(FALSE, FALSE, sizeof(struct suspect));
    g_autoptr(GArray) doubts = g_array_new(FALSE, FALSE, sizeof(struct suspect));
    if (result->history) judge_places(result, suspects, doubts);
    if (doubt) *doubt = say_doubt(result, suspects, doubts);
    return g_array_set_size(suspects, MIN(suspects->len, limit));
}
