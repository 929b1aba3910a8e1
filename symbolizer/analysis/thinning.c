#include "symbolizer/analysis/thinning.h"

#include "symbolizer/analysis/page_samples.h"

/* Generated code is found by its time, so the clock keeps a point for each ten seconds, and more at first. */
enum { RSS_POINTS = 512, CLOCK_STEP_MS = 10000, FIRST_CLOCK_STEP_MS = 100 };

struct thinning {
    const struct profile *profile;
    uint64_t until;
    GHashTable *clock_steps; /* that have their point */
};

struct outlet {
    struct thinning *thinning;
    metadata_sink *sink;
    void *context;
    struct metadata metadata;
};

struct thinning *thinning_new(const struct profile *profile, uint64_t until) {
    return g_memdup2(&(struct thinning){profile, until, g_hash_table_new(NULL, NULL)},
                     sizeof(struct thinning));
}

void thinning_free(struct thinning *thinning) {
    g_hash_table_unref(thinning->clock_steps);
    g_free(thinning);
}

/* The highest of each stretch, and the last. */
static void summarise_rss(const struct thinning *thinning, const struct profile_process *process,
                          const struct outlet *out) {
    uint64_t origin = thinning->profile->control.origin.ticks;
    unsigned shift = g_bit_storage((thinning->until - origin) / RSS_POINTS);
    const struct rss_sample *all = (const struct rss_sample *)process->rss->data, *highest = NULL;
    for (guint i = 0; i < process->rss->len && all[i].ticks <= thinning->until; i++) {
        if (!highest || all[i].bytes > highest->bytes) highest = &all[i];
        bool is_last = i + 1 == process->rss->len || all[i + 1].ticks > thinning->until;
        if (!is_last && (all[i + 1].ticks - origin) >> shift == (all[i].ticks - origin) >> shift) continue;
        const struct rss_sample *kept[] = {highest, is_last && highest != &all[i] ? &all[i] : NULL};
        for (size_t k = 0; k < G_N_ELEMENTS(kept) && kept[k]; k++)
            out->sink(&(struct metadata){METADATA_RSS, process->id, kept[k]->ticks, .rss = {kept[k]->bytes}},
                      out->context);
        highest = NULL;
    }
}

static void give_piece(const uint8_t *piece, size_t size, void *context) {
    struct outlet *out = context;
    out->metadata.text = (struct metadata_bytes){(const char *)piece, size};
    out->sink(&out->metadata, out->context);
}

/* Two samples remain: the pages that have been there since the first, and all that are there at the end. */
static void summarise_pages(const struct thinning *thinning, const struct profile_process *process,
                            struct outlet *out) {
    if (!page_samples_cover(process, thinning->until)) return;
    struct resident_pages pages;
    resident_pages_init(&pages, process, thinning->until);
    const uint64_t times[] = {g_array_index(process->page_changes, struct page_changes, 0).ticks,
                              thinning->until};
    g_autoptr(GArray) before = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct page_run));
        for (const struct resident_run *each = resident_pages_from(&pages, 0);
             each < resident_pages_end(&pages); each++)
            if (each->appeared <= times[i]) page_runs_add(runs, each->run);
        out->metadata = (struct metadata){METADATA_PAGES, process->id, times[i],
                                          .pages = {page_runs_bytes(runs), pages.page_bits}};
        page_runs_write_changes(before, runs, pages.page_bits, METADATA_TEXT_MAX, give_piece, out);
        give_piece((const uint8_t *)"", 0, out);
        g_array_unref(before);
        before = runs;
    }
    resident_pages_deinit(&pages);
}

void thinning_summarise(const struct thinning *thinning, metadata_sink *sink, void *context) {
    struct outlet out = {.sink = sink, .context = context};
    for (guint i = 0; i < thinning->profile->processes->len; i++) {
        summarise_rss(thinning, thinning->profile->processes->pdata[i], &out);
        summarise_pages(thinning, thinning->profile->processes->pdata[i], &out);
    }
}

static bool is_first_of_its_step(struct thinning *thinning, uint64_t ns) {
    uint64_t ms = (ns - thinning->profile->control.origin.ns) / NS_PER_MS;
    return g_hash_table_add(
        thinning->clock_steps,
        GSIZE_TO_POINTER(ms - ms % (ms < CLOCK_STEP_MS ? FIRST_CLOCK_STEP_MS : CLOCK_STEP_MS)));
}

static void filter(const struct metadata *metadata, void *context) {
    const struct outlet *out = context;
    bool is_sample = metadata->kind == METADATA_RSS || metadata->kind == METADATA_PAGES ||
                     metadata->kind == METADATA_TOUCH || metadata->kind == METADATA_CLOCK;
    if (!is_sample || metadata->ticks > out->thinning->until ||
        (metadata->kind == METADATA_CLOCK && is_first_of_its_step(out->thinning, metadata->clock.ns)))
        out->sink(metadata, out->context);
}

void thinning_filter(struct thinning *thinning, struct cursor records, metadata_sink *sink, void *context) {
    metadata_read(records.at, cursor_left(&records), filter,
                  &(struct outlet){.thinning = thinning, .sink = sink, .context = context});
}
