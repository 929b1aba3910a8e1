/* The data's layout is described where it is read, in assets/report_data.mjs. */
#include <jansson.h>
#include <string.h>

#include "base/asset.h"
#include "base/json_values.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/formats.h"
#include "symbolizer/report/html_digest.h"
#include "symbolizer/report/resident_notes.h"
#include "symbolizer/report/retainers.h"
#include "symbolizer/report/sources.h"
#include "symbolizer/report/suspects.h"
#include "symbolizer/report/top_sites.h"

EMBED_ASSET(report_body, "symbolizer/report/assets/report.html");
EMBED_ASSET(report_style, "symbolizer/report/assets/report.css");
EMBED_ASSET(report_data_script, "symbolizer/report/assets/report_data.mjs");
EMBED_ASSET(report_flame_script, "symbolizer/report/assets/report_flame.mjs");
EMBED_ASSET(report_timeline_script, "symbolizer/report/assets/report_timeline.mjs");
EMBED_ASSET(report_sites_script, "symbolizer/report/assets/report_sites.mjs");
EMBED_ASSET(report_main_script, "symbolizer/report/assets/report_main.mjs");

enum {
    MAX_DATA_BYTES = 3200000,
    MAX_TEXT = 400,
    MAX_SOURCE = 160,
    MAX_SUSPECTS = 10,
    MAX_WARNINGS = 50,
    MAX_KEPT = 50,
    MAX_ROOTS = 5
};

static const struct frame merged_frame = {.label = "[merged]", .name = "[merged]", .kind = FRAME_MARKER};

/* Lists each frame that the page refers to, once. */
struct frame_table {
    json_t *rows;
    GHashTable *numbers;     /* index plus one, by frame */
    struct sources *sources; /* NULL to leave source text out */
};

static json_t *append_numbers(json_t *array, const uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) json_array_append_new(array, count_json(values[i]));
    return array;
}

#define APPEND(array, ...) \
    append_numbers(array, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static uint32_t list_frame(struct frame_table *table, const struct frame *frame) {
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(table->numbers, frame));
    if (known) return known - 1;
    g_autofree char *name = display_name(frame);
    g_autofree char *source = table->sources ? sources_line(table->sources, frame) : NULL;
    json_array_append_new(table->rows,
                          json_pack("[oooosio]", line_json(name, MAX_TEXT), line_json(frame->file, MAX_TEXT),
                                    count_json(frame->line), line_json(frame->module, MAX_TEXT),
                                    frame_kind_name(frame), frame->owner, line_json(source, MAX_SOURCE)));
    guint count = json_array_size(table->rows);
    g_hash_table_insert(table->numbers, (gpointer)frame, GUINT_TO_POINTER(count));
    return count - 1;
}

static const struct frame *frame_at(const struct result *result, uint32_t index) {
    return index == DIGEST_MERGED ? &merged_frame : &g_array_index(result->frames, struct frame, index);
}

static json_t *nodes_json(const struct result *result, const GArray *nodes, struct frame_table *frames) {
    json_t *array = APPEND(json_array(), 0, 0);
    for (guint i = 1; i < nodes->len; i++) {
        const struct call_node *node = &g_array_index(nodes, struct call_node, i);
        uint32_t frame = list_frame(frames, frame_at(result, node->frame));
        APPEND(array, node->parent, frame);
    }
    return array;
}

static json_t *entries_json(const struct result *result, const GPtrArray *entries,
                            struct frame_table *frames) {
    json_t *array = json_array();
    for (guint i = 0; i < entries->len; i++) {
        const struct digest_entry *entry = entries->pdata[i];
        const struct site_details *details = &entry->details;
        uint32_t place = list_frame(frames, entry->place == DIGEST_MERGED ? &merged_frame
                                            : entry->place                ? frame_at(result, entry->place - 1)
                                                                          : &no_stack_frame);
        APPEND(array, entry->node, entry->thread, place, entry->part, details->smallest, details->largest,
               details->freed,
               (uint64_t)CLAMP(details->lifetimes_ns / (double)MAX(details->freed, 1), 0, 0x1p62));
        append_numbers(array, entry->value, METRIC_COUNT);
    }
    return array;
}

static json_t *cohorts_json(const GPtrArray *cohorts) {
    json_t *array = json_array();
    for (guint i = 0; i < cohorts->len; i++) {
        const struct cohort *cohort = cohorts->pdata[i];
        APPEND(array, cohort->site, cohort->born, cohort->died, cohort->leaked, cohort->bytes);
    }
    return array;
}

static json_t *threads_json(const struct result *result, const GArray *threads) {
    json_t *array = json_array();
    for (guint i = 0; i < threads->len; i++) {
        const struct digest_thread *kept = &g_array_index(threads, struct digest_thread, i);
        g_autofree char *name = NULL, *command = NULL;
        if (kept->thread != DIGEST_MERGED) {
            const struct result_thread *thread =
                &g_array_index(result->threads, struct result_thread, kept->thread);
            name = g_strdup_printf("%u %s", thread->tid, thread->name ? thread->name : "");
        }
        if (kept->process != DIGEST_MERGED) {
            const struct result_process *process =
                &g_array_index(result->processes, struct result_process, kept->process);
            command = g_strdup_printf("%u %s", process->pid, process->command ? process->command : "");
        }
        json_array_append_new(array, json_pack("{sososo}", "name", line_json(name ? name : "[merged]", 80),
                                               "process", count_json(kept->process), "command",
                                               line_json(command ? command : "[merged]", 80)));
    }
    return array;
}

static json_t *history_json(const struct history *history) {
    if (!history) return json_null();
    json_t *moments = json_array(), *regions = json_array();
    for (int i = 0; i < HISTORY_STEPS; i++) {
        const struct moment *moment = &history->moments[i];
        json_array_append_new(moments, APPEND(json_array(), moment->live[MEMORY_HEAP],
                                              moment->live[MEMORY_MAPPED], moment->rss));
    }
    for (guint i = 0; i < history->regions->len; i++) {
        const struct marked_region *region = &g_array_index(history->regions, struct marked_region, i);
        json_array_append_new(regions,
                              json_pack("{sososo}", "name", line_json(region->name, 80), "from",
                                        count_json(region->from_ns), "to", count_json(region->to_ns)));
    }
    return json_pack("{sososososo}", "start", count_json(history->start_ns), "step",
                     count_json(history->step_ns), "peak", count_json(history->peak_ns), "moments", moments,
                     "regions", regions);
}

static json_t *suspects_json(const GArray *suspects, struct frame_table *frames) {
    json_t *array = json_array();
    for (guint i = 0; i < suspects->len; i++) {
        const struct suspect *suspect = &g_array_index(suspects, struct suspect, i);
        json_array_append_new(
            array, json_pack("{sosbsoso}", "frame", count_json(list_frame(frames, suspect->frame)),
                             "estimated", suspect->is_estimate, "growth", count_json(suspect->growth), "rate",
                             count_json(suspect->bytes_per_second)));
    }
    return array;
}

static void add_kept_by(json_t *object, const struct result *result, const struct frame *place,
                        enum metric metric, uint64_t value, struct frame_table *frames) {
    g_autoptr(KeptBy) kept = kept_by_find(result, place, metric, value);
    g_autofree char *text = kept ? kept_by_text(kept) : NULL;
    g_autofree char *key = kept ? g_strdup_printf("%u", list_frame(frames, place)) : NULL;
    if (kept) json_object_set_new(object, key, line_json(text, MAX_TEXT));
}

static json_t *roots_json(const struct result *result, struct frame_table *frames) {
    json_t *array = json_array();
    g_autoptr(GArray) roots = heavy_roots(result, MAX_ROOTS);
    for (guint i = 0; i < roots->len; i++) {
        const struct heavy_root *root = &g_array_index(roots, struct heavy_root, i);
        json_t *sites = json_array();
        for (guint s = 0; s < root->site_count; s++)
            json_array_append_new(
                sites, APPEND(json_array(), list_frame(frames, root->sites[s].frame), root->sites[s].bytes));
        json_array_append_new(
            array, json_pack("{sososbso}", "name", line_json(root->label, MAX_TEXT), "bytes",
                             count_json(root->bytes), "estimated", root->is_estimate, "sites", sites));
    }
    return array;
}

static json_t *scan_json(const struct result *result, const GArray *suspects, struct frame_table *frames) {
    if (!result->retention.is_scanned) return json_null();
    json_t *kept = json_object(), *lost = json_object();
    for (guint i = 0; i < suspects->len; i++) {
        const struct suspect *suspect = &g_array_index(suspects, struct suspect, i);
        add_kept_by(kept, result, suspect->frame, METRIC_PEAK, suspect->growth, frames);
    }
    static const enum metric live[] = {METRIC_PEAK, METRIC_LEAKED, METRIC_RESIDENT, METRIC_LOST};
    for (size_t m = 0; m < G_N_ELEMENTS(live); m++) {
        g_autoptr(GArray) sites = top_sites(result, live[m], MAX_KEPT);
        for (guint i = 0; i < sites->len; i++) {
            const struct top_site *site = &g_array_index(sites, struct top_site, i);
            add_kept_by(live[m] == METRIC_LOST ? lost : kept, result, site->frame, live[m], site->value,
                        frames);
        }
    }
    return json_pack("{sososo}", "kept", kept, "lost", lost, "roots", roots_json(result, frames));
}

static json_t *warnings_json(const struct result *result, const char *reason) {
    json_t *array = json_array();
    g_autofree char *estimate = display_estimate(result), *ending = display_ending(result);
    if (ending) json_array_append_new(array, line_json(ending, 1000));
    g_autofree char *advice = resident_advice(result);
    if (reason) json_array_append_new(array, line_json(reason, 1000));
    if (advice) json_array_append_new(array, line_json(advice, 1000));
    if (estimate) json_array_append_new(array, line_json(estimate, ESCAPE_WHOLE));
    for (guint i = 0; i < MIN(result->warnings->len, MAX_WARNINGS); i++)
        json_array_append_new(array, line_json(result->warnings->pdata[i], 1000));
    return array;
}

/* JSON without a `<`, which could end the script element or open a comment in it. */
static GString *encode(const struct result *result, const struct report_options *options,
                       const struct digest *digest, const GArray *suspects, struct sources *sources) {
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    struct frame_table frames = {json_array(), numbers, sources};
    json_auto_t *root = json_object();
    json_object_set_new(root, "command", line_json(result->command, MAX_TEXT));
    json_object_set_new(root, "duration", count_json(result->duration_ns));
    g_autofree char *reason = NULL;
    json_object_set_new(root, "metric", json_string(metric_name(leading_metric(result, options, &reason))));
    json_object_set_new(root, "hasResident", json_boolean(result->resident.is_measured));
    json_object_set_new(root, "hasLost", json_boolean(result->retention.has_lost));
    json_object_set_new(root, "scan", scan_json(result, suspects, &frames));
    json_object_set_new(root, "totals", append_numbers(json_array(), result->total, METRIC_COUNT));
    json_object_set_new(root, "cutStacks", count_json(result->quality.stacks_truncated));
    json_object_set_new(root, "warnings", warnings_json(result, reason));
    json_object_set_new(root, "history", history_json(result->history));
    json_object_set_new(root, "threads", threads_json(result, digest->threads));
    json_object_set_new(root, "suspects", suspects_json(suspects, &frames));
    g_autofree char *doubt = suspects->len ? NULL : leak_doubt(result);
    json_object_set_new(root, "doubt", line_json(doubt, MAX_TEXT));
    json_object_set_new(root, "nodes", nodes_json(result, digest->nodes, &frames));
    json_object_set_new(root, "entries", entries_json(result, digest->entries, &frames));
    json_object_set_new(root, "cohorts", cohorts_json(digest->cohorts));
    json_object_set_new(root, "frames", frames.rows);

    char *json = json_dumps(root, JSON_COMPACT);
    GString *safe = g_string_new(NULL);
    for (const char *c = json; c && *c; c++) {
        if (*c == '<')
            g_string_append(safe, "\\u003c");
        else
            g_string_append_c(safe, *c);
    }
    free(json);
    return safe;
}

/* Gives up detail until the data fits. */
static void write_data(const struct result *result, const struct report_options *options, FILE *out) {
    g_autoptr(GArray) suspects = leak_suspects(result, MAX_SUSPECTS);
    struct ranking *ranking = ranking_new(result, suspects);
    struct sources *sources = options->no_source ? NULL : sources_new();
    double detail = 1;
    for (bool fits = false; !fits;) {
        struct digest *digest = digest_new(ranking, detail);
        detail *= 0.7;
        if (!digest) continue;
        g_autoptr(GString) data = encode(result, options, digest, suspects, sources);
        fits = data->len <= MAX_DATA_BYTES;
        if (fits) fputs(data->str, out);
        digest_free(digest);
    }
    if (sources) sources_free(sources);
    ranking_free(ranking);
}

/* Gives each language its colour, and its place in the legend. */
static void add_languages(GString *style, GString *body) {
    g_autoptr(GString) legend = g_string_new(NULL);
    for (int i = 0; i < RUNTIME_COUNT; i++) {
        const struct language *language = runtime_list[i]->language;
        if (!language) continue;
        g_string_append_printf(style, ":root { --%s: %s; }\n.%s { background: var(--%s); }\n", language->id,
                               language->page_colour, language->id, language->id);
        g_string_append_printf(legend, "<i class=\"%s\"></i>%s ", language->id, language->title);
    }
    g_string_replace(body, "<!--languages-->", legend->str, 1);
}

void report_html(const struct result *result, const struct report_options *options, FILE *out) {
    g_autoptr(GString) style = g_string_new(report_style), body = g_string_new(report_body);
    add_languages(style, body);
    fprintf(out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width\">\n"
            "<title>memtrack</title>\n<style>\n%s</style>\n%s<script id=\"data\" type=\"application/json\">",
            style->str, body->str);
    write_data(result, options, out);
    fprintf(out, "</script>\n<script type=\"module\">\n%s%s%s%s%s</script>\n</html>\n", report_data_script,
            report_flame_script, report_timeline_script, report_sites_script, report_main_script);
}
