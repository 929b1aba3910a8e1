/* Reduces a run to its figures and its largest call paths. */
#include "base/error.h"
#include "symbolizer/analysis/whole_run.h"
#include "symbolizer/recorded_run.h"
#include "symbolizer/report/top_sites.h"
#include "symbolizer/summary_paths.h"

enum { HIDDEN_BYTES_MIN = 16 << 20, HIDDEN_PART = 4, LINES_FOR_EACH_FIGURE = 100 };

static void clear_line(void *line) { g_free(((struct heavy_line *)line)->function); }

GArray *heavy_lines_new(void) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct heavy_line));
    g_array_set_clear_func(lines, clear_line);
    return lines;
}

static void add_lines(struct run_summary *summary, const struct result *result) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        g_autoptr(GArray) sites = result_has_figure(result, figure)
                                      ? top_sites(result, gated_figures[figure].metric, LINES_FOR_EACH_FIGURE)
                                      : NULL;
        for (guint i = 0; sites && i < sites->len; i++) {
            const struct top_site *site = &g_array_index(sites, struct top_site, i);
            if (!site->frame->line || !site->frame->file) continue;
            struct heavy_line line = {portable_name_with_file(site->frame), site->frame->line, figure,
                                      site->value};
            g_array_append_val(summary->lines, line);
        }
    }
}

static bool hides_blocks(const struct result *result) {
    uint64_t hidden =
        result->resident.parts[RESIDENT_UNSEEN_BLOCKS] + result->resident.parts[RESIDENT_UNKNOWN];
    return hidden > HIDDEN_BYTES_MIN && hidden > result->total[METRIC_RESIDENT] / HIDDEN_PART;
}

static struct run_summary *summarise(const struct recorded_run *run, const struct result *result) {
    struct run_summary *summary = g_new(struct run_summary, 1);
    *summary = (struct run_summary){
        .events_lost = result->quality.events_lost,
        .has_objects = result->object_sample_bytes != 0,
        .has_resident = result->resident.is_measured,
        .why_no_lost = g_strdup(result->retention.why_no_lost),
        .has_lost = result->retention.has_lost,
        .hides_blocks = hides_blocks(result),
        .lines = heavy_lines_new(),
        .sample_bytes = result->sample_bytes,
        .warnings = g_ptr_array_ref(result->warnings),
        .omissions = g_ptr_array_ref(result->omissions),
        .runtimes = g_ptr_array_new_with_free_func(g_free),
        .paths = summary_paths(result),
    };
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (result_has_figure(result, figure))
            summary->total[figure] = result->total[gated_figures[figure].metric];
    for (guint i = 0; i < run->profile->runtimes->len; i++)
        g_ptr_array_add(summary->runtimes, g_strdup(run->profile->runtimes->pdata[i]));
    add_lines(summary, result);
    return summary;
}

struct run_summary *run_summary_new(struct recorded_run *run, const char *region, enum summary_kind kind,
                                    GError **error) {
    struct analysis_options options = {.region = region,
                                       .memory = kind == SUMMARY_OF_CENSUS ? COUNT_OBJECTS : COUNT_ALL,
                                       .with_resident = kind != SUMMARY_OF_CENSUS,
                                       .with_retainers = kind != SUMMARY_OF_CENSUS,
                                       .keeps_pages_whole = kind == SUMMARY_WITHOUT_OBJECTS};
    struct result *result = analyse(run->profile, run->store, &options, error);
    if (!result) return NULL;
    struct run_summary *summary = summarise(run, result);
    result_free(result);
    return summary;
}

static bool is_within_run(struct instant at, const struct result *result, GError **error) {
    if (at.kind == INSTANT_BEFORE_END && at.ns && !result->instant_ns)
        return fail(error, "it is before the start of the run, which took %s",
                    display_duration(result->duration_ns).text);
    return at.kind != INSTANT_AFTER_START ||
           at.ns <= MAX(result->duration_ns, result->instant_ns + NS_PER_MS) ||
           fail(error, "it is after the end of the run, which took %s; `end` names its last moment",
                display_duration(result->duration_ns).text);
}

struct run_summary *run_summary_at(struct recorded_run *run, const char *moment, GError **error) {
    struct analysis_options options = {.with_resident = true};
    if (!instant_parse(moment, &options.at))
        return fail(error, "it is not `end`, a time such as 1.5s, or a time before the end such as -30s"),
               NULL;
    struct result *result = analyse(run->profile, run->store, &options, error);
    if (!result) return NULL;
    struct run_summary *summary = is_within_run(options.at, result, error) ? summarise(run, result) : NULL;
    /* The way through ticks and back rounds. */
    if (summary)
        summary->moment_ns = options.at.kind == INSTANT_AFTER_START ? options.at.ns : result->instant_ns;
    result_free(result);
    return summary;
}

void run_summary_free(struct run_summary *summary) {
    g_ptr_array_unref(summary->warnings);
    g_ptr_array_unref(summary->omissions);
    g_ptr_array_unref(summary->runtimes);
    g_ptr_array_unref(summary->paths);
    g_array_unref(summary->lines);
    g_free(summary->why_no_lost);
    g_free(summary);
}
