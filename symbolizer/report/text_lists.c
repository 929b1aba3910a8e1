#include "symbolizer/report/text_lists.h"

#include "base/order.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/resident_notes.h"
#include "symbolizer/report/retainers.h"
#include "symbolizer/report/suspects.h"
#include "symbolizer/report/top_sites.h"

enum {
    SITES_MAX = 10,
    SITES_MIN = 2,
    LESSER_PART = 2,     /* the other lists are that much shorter than the leading one */
    NOTABLE_PART = 10,   /* of a site or a root, for what is listed under it */
    SMALLEST_PART = 100, /* of the total, for a row of the other lists */
    RIVAL_PART = 5,
    DETAIL_INDENT = 23,
};

/* All that is slow to find, since the lists are written several times to find the length that fits. */
struct lists {
    const struct result *result;
    const struct finding *finding;
    enum metric leading;
    char *reason;
    GArray *suspects, *roots, *remainders;
    GArray *sites[METRIC_COUNT]; /* NULL for a metric that is not shown */
    /* By site, since what grows can have other callers than what leads. */
    GHashTable *user_frames, *suspects_user_frames;
};

static struct figure marked(struct figure figure, bool is_estimate) {
    struct figure marked;
    g_snprintf(marked.text, sizeof marked.text, "%s%s", is_estimate ? "~" : "", figure.text);
    return marked;
}

static void write_heading(struct screen *screen, const char *heading) {
    screen_line(screen, "\n", STYLE_STRONG, heading);
}

static void write_row(struct screen *screen, const char *value, const char *second,
                      const struct frame *frame) {
    g_autofree char *start = g_strdup_printf(" %11s  %6s  ", value, second);
    screen_place(screen, start, frame->is_remainder ? STYLE_FAINT : STYLE_PLAIN, frame);
}

static void write_share(const struct lists *lists, enum metric metric, const struct top_site *site,
                        struct screen *screen) {
    write_row(screen, marked(display_value(metric, site->value), site->is_estimate).text,
              display_percent(site->value, lists->result->total[metric]).text, site->frame);
}

static char *detail_start(const char *words) { return g_strdup_printf("%*s%s", DETAIL_INDENT, "", words); }

static void write_kept_by(const struct lists *lists, const struct frame *place, enum metric metric,
                          uint64_t value, struct screen *screen) {
    g_autoptr(KeptBy) kept = kept_by_find(lists->result, place, metric, value);
    g_autofree char *text = kept ? kept_by_text(kept) : NULL,
                    *start = g_strdup_printf("%*s", DETAIL_INDENT - 1, "kept by  ");
    if (kept) screen_paragraph(screen, start, STYLE_PLAIN, text);
}

static void write_user_frame(const struct lists *lists, const struct frame *place, bool is_suspect,
                             struct screen *screen) {
    if (place->owner == OWNER_USER) return;
    GHashTable *known = is_suspect ? lists->suspects_user_frames : lists->user_frames;
    void *frame;
    if (!g_hash_table_lookup_extended(known, place, NULL, &frame)) {
        g_autoptr(Callers) callers = is_suspect ? suspect_callers(lists->result, place)
                                                : site_callers(lists->result, place, lists->leading);
        g_hash_table_insert(known, (void *)place, frame = (void *)callers->user_frame);
    }
    g_autofree char *start = detail_start("from ");
    if (frame) screen_place(screen, start, STYLE_FAINT, frame);
}

static void write_allocator(enum metric metric, const struct top_site *site, struct screen *screen) {
    if (!site->allocator || site->allocator_value < site->value / NOTABLE_PART) return;
    bool is_all = site->allocator_value >= site->value - site->value / SMALLEST_PART;
    g_autofree char *name = display_name(site->allocator), *start = detail_start("");
    g_autofree char *text =
        g_strdup_printf("%s%svia %s", is_all ? "" : display_value(metric, site->allocator_value).text,
                        is_all ? "" : " ", name);
    screen_line(screen, start, STYLE_FAINT, text);
}

/* The heads are what to free, and the rest goes with them. */
static void write_lost(const struct lists *lists, guint limit, struct screen *screen) {
    const GArray *sites = lists->sites[METRIC_LOST];
    for (int below = 0; below <= 1; below++) {
        const char *heading = below ? "Lost with them: blocks that hang on those"
                                    : "Lost memory: blocks that nothing points to";
        for (guint i = 0, shown = 0; i < sites->len && shown < limit; i++) {
            struct top_site site = g_array_index(sites, struct top_site, i);
            if (!(site.value = below ? site.below_lost : site.value - site.below_lost)) continue;
            if (!shown++) write_heading(screen, heading);
            write_share(lists, METRIC_LOST, &site, screen);
            if (below) write_kept_by(lists, site.frame, METRIC_LOST, site.value, screen);
        }
    }
}

static void write_sites(const struct lists *lists, enum metric metric, guint limit, struct screen *screen) {
    const GArray *sites = lists->sites[metric];
    if (metric == METRIC_LOST) return write_lost(lists, limit, screen);
    g_autofree char *heading = g_strdup_printf("%s: top sites", metric_title(metric));
    for (guint i = 0; i < MIN(sites->len, limit); i++) {
        const struct top_site *site = &g_array_index(sites, struct top_site, i);
        if (i && metric != lists->leading && site->value < lists->result->total[metric] / SMALLEST_PART)
            break;
        if (!i) write_heading(screen, heading);
        write_share(lists, metric, site, screen);
        if (metric != lists->leading) continue;
        write_user_frame(lists, site->frame, false, screen);
        write_allocator(metric, site, screen);
        if (site->frame != lists->finding->frame || !lists->finding->kept_by)
            write_kept_by(lists, site->frame, metric, site->value, screen);
    }
}

static void write_remainders(const struct lists *lists, guint limit, struct screen *screen) {
    for (guint i = 0; i < MIN(lists->remainders->len, limit); i++) {
        const struct top_site *remainder = &g_array_index(lists->remainders, struct top_site, i);
        if (remainder->value < lists->result->total[lists->leading] / SMALLEST_PART) break;
        if (!i)
            screen_line(screen, lists->sites[lists->leading]->len ? "" : "\n", STYLE_PLAIN, "At no site:");
        write_share(lists, lists->leading, remainder, screen);
    }
}

static void write_suspects(const struct lists *lists, guint limit, struct screen *screen) {
    for (guint i = 0; i < MIN(lists->suspects->len, limit); i++) {
        const struct suspect *suspect = &g_array_index(lists->suspects, struct suspect, i);
        if (!i) write_heading(screen, "Leak suspects: live bytes that grow through the run");
        g_autofree char *rate = g_strdup_printf("%10s/s", display_bytes(suspect->bytes_per_second).text);
        write_row(screen, marked(display_bytes(suspect->growth), suspect->is_estimate).text, rate,
                  suspect->frame);
        if (suspect->frame == lists->finding->frame) continue;
        write_user_frame(lists, suspect->frame, true, screen);
        write_kept_by(lists, suspect->frame, METRIC_PEAK, suspect->growth, screen);
    }
}

static void write_roots(const struct lists *lists, guint limit, struct screen *screen) {
    for (guint i = 0; i < MIN(lists->roots->len, limit); i++) {
        const struct heavy_root *root = &g_array_index(lists->roots, struct heavy_root, i);
        if (!i) write_heading(screen, "Roots that keep most alive, and the sites that made it");
        g_autofree char *start =
            g_strdup_printf(" %11s  ", marked(display_bytes(root->bytes), root->is_estimate).text);
        screen_line(screen, start, STYLE_PLAIN, root->label);
        for (guint s = 0; s < root->site_count && (!s || root->sites[s].bytes > root->bytes / NOTABLE_PART);
             s++)
            write_row(screen, "", display_percent(root->sites[s].bytes, root->bytes).text,
                      root->sites[s].frame);
    }
}

static int compare_processes(gconstpointer left, gconstpointer right, gpointer metric) {
    uint64_t a = ((const struct result_process *)left)->total[GPOINTER_TO_INT(metric)];
    uint64_t b = ((const struct result_process *)right)->total[GPOINTER_TO_INT(metric)];
    return ORDER(b, a);
}

static void write_processes(const struct lists *lists, guint limit, struct screen *screen) {
    if (lists->result->processes->len < 2) return;
    g_autoptr(GArray) processes = g_array_copy(lists->result->processes);
    g_array_sort_with_data(processes, compare_processes, GINT_TO_POINTER(lists->leading));
    g_autofree char *heading = g_strdup_printf(
        "Processes: %s, by %s%s", display_count(processes->len).text, metric_name(lists->leading),
        processes->len > limit ? "; --format json lists them all" : "");
    write_heading(screen, heading);
    for (guint i = 0; i < MIN(processes->len, limit); i++) {
        const struct result_process *process = &g_array_index(processes, struct result_process, i);
        g_autofree char *start = g_strdup_printf(
            " %11s  %7u ", display_value(lists->leading, process->total[lists->leading]).text, process->pid);
        screen_line(screen, start, STYLE_PLAIN, process->command);
    }
}

/* Whoever asked for a scan wants the path of each site that rivals the first, even past the screen's end. */
static guint count_rivals(const struct lists *lists) {
    const GArray *sites = lists->sites[lists->leading];
    const struct top_site *all = (const struct top_site *)sites->data;
    guint count = 0;
    while (lists->result->retention.is_scanned && count < sites->len &&
           all[count].value >= all[0].value / RIVAL_PART)
        count++;
    return count;
}

static void write_lists(const struct lists *lists, guint limit, struct screen *screen) {
    guint lesser = limit / LESSER_PART;
    write_suspects(lists, lesser, screen);
    if (lists->reason) screen_line(screen, "", STYLE_PLAIN, "");
    if (lists->reason) screen_paragraph(screen, "", STYLE_PLAIN, lists->reason);
    write_sites(lists, lists->leading, MAX(limit, count_rivals(lists)), screen);
    write_remainders(lists, lesser, screen);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (lists->sites[metric] && metric != (int)lists->leading) write_sites(lists, metric, lesser, screen);
    write_roots(lists, lesser, screen);
    write_processes(lists, MAX(lesser, SITES_MIN), screen);
}

/* What was never freed is news only where it is much, and not what the report has just shown. */
static bool is_leaked_news(const struct lists *lists) {
    const GArray *leaked = lists->sites[METRIC_LEAKED], *leading = lists->sites[lists->leading];
    if (!leaked->len || !leading->len) return leaked->len;
    const uint64_t *total = lists->result->total;
    if (total[METRIC_LEAKED] < total[METRIC_PEAK] / NOTABLE_PART) return false;
    const struct frame *top = g_array_index(leaked, struct top_site, 0).frame;
    const GArray *peak = lists->sites[METRIC_PEAK];
    return top != g_array_index(leading, struct top_site, 0).frame &&
           !(peak->len && top == g_array_index(peak, struct top_site, 0).frame) &&
           !(lists->suspects->len && top == g_array_index(lists->suspects, struct suspect, 0).frame);
}

static void find_sites(struct lists *lists, enum metric chosen) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric == lists->leading || metric == chosen ||
            (chosen == METRIC_PEAK && (metric == METRIC_LEAKED || metric == METRIC_LOST)))
            lists->sites[metric] = top_sites(lists->result, metric, SITES_MAX);
    if (chosen == METRIC_PEAK && lists->finding->metric != METRIC_LEAKED && !is_leaked_news(lists))
        g_clear_pointer(&lists->sites[METRIC_LEAKED], g_array_unref);
}

void text_lists_write(const struct result *result, const struct report_options *options,
                      const struct finding *finding, int rows, struct screen *screen) {
    g_autofree char *reason = NULL;
    enum metric leading = leading_metric(result, options, &reason);
    g_autoptr(GArray) roots = heavy_roots(result, SITES_MAX), remainders = top_remainders(result, leading);
    g_autoptr(GHashTable) user_frames = g_hash_table_new(NULL, NULL),
                          suspects_user_frames = g_hash_table_new(NULL, NULL);
    struct lists lists = {.result = result,
                          .finding = finding,
                          .leading = leading,
                          .reason = reason,
                          .suspects = finding->suspects,
                          .roots = roots,
                          .remainders = remainders,
                          .user_frames = user_frames,
                          .suspects_user_frames = suspects_user_frames};
    find_sites(&lists, options->metric);

    g_autoptr(GString) text = g_string_new(NULL);
    /* Whoever names a metric wants its list. */
    for (guint limit = SITES_MAX; limit >= SITES_MIN; limit--) {
        struct screen draft = {g_string_truncate(text, 0), screen->has_colour};
        write_lists(&lists, limit, &draft);
        if ((int)screen_rows(&draft) <= rows || !options->may_switch) break;
    }
    g_string_append(screen->text, text->str);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        g_clear_pointer(&lists.sites[metric], g_array_unref);
}
