#include "symbolizer/report/html_data.h"

#include "symbolizer/report/display.h"
#include "symbolizer/report/html_frames.h"
#include "symbolizer/report/html_growth.h"
#include "symbolizer/report/html_timeline.h"
#include "symbolizer/report/next_steps.h"
#include "symbolizer/report/resident_notes.h"
#include "symbolizer/report/retainers.h"
#include "symbolizer/report/top_sites.h"

enum {
    MAX_DATA_BYTES = 3600000,
    MAX_WARNINGS = 50,
    MAX_KEPT = 50,
    MAX_ROOTS = 5,
    SMALLEST_PART = 1000, /* of the resident memory, that is listed */
};

static const struct frame merged_frame = {.label = "[merged]", .name = "[merged]", .kind = FRAME_MARKER};

/* What does not depend on how much detail is kept. */
struct subject {
    const struct result *result;
    const struct report_options *options;
    const struct finding *finding;
    const GArray *growth; /* struct filtered_growth */
};

static const struct frame *frame_at(const struct result *result, uint32_t index) {
    return index == DIGEST_MERGED ? &merged_frame : &g_array_index(result->frames, struct frame, index);
}

static json_t *nodes_json(const struct result *result, const GArray *nodes, struct frame_table *frames) {
    json_t *array = APPEND(json_array(), 0, 0);
    for (guint i = 1; i < nodes->len; i++) {
        const struct call_node *node = &g_array_index(nodes, struct call_node, i);
        uint32_t frame = frame_table_list(frames, frame_at(result, node->frame));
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
        uint32_t place = frame_table_list_place(frames, entry->place == DIGEST_MERGED ? &merged_frame
                                                        : entry->place ? frame_at(result, entry->place - 1)
                                                                       : &no_stack_frame);
        APPEND(array, entry->node, entry->thread, place, entry->part, entry->memory, entry->is_estimate,
               details->smallest, details->largest, details->freed,
               (uint64_t)CLAMP(details->lifetimes_ns / (double)MAX(details->freed, 1), 0, 0x1p62));
        append_numbers(array, entry->value, METRIC_COUNT);
    }
    return array;
}

/* Most entries were not live at any peak, and have no row. */
static json_t *shares_json(const GPtrArray *entries) {
    json_t *array = json_array();
    for (guint i = 0; i < entries->len; i++) {
        const struct digest_entry *entry = entries->pdata[i];
        struct site_shares shares = entry->details.shares;
        if (entry->memory != MEMORY_OBJECTS) shares.allocated = 0;
        if (!memcmp(&shares, &(struct site_shares){0}, sizeof shares)) continue;
        APPEND(array, i);
        for (int scope = 0; scope < SCOPE_COUNT; scope++)
            append_numbers(array, shares.peak[scope], AMONG_COUNT);
        APPEND(array, shares.leaked, shares.allocated);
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

static json_t *suspects_json(const GArray *suspects, struct frame_table *frames) {
    if (!suspects) return json_null();
    json_t *array = json_array();
    for (guint i = 0; i < suspects->len; i++) {
        const struct suspect *suspect = &g_array_index(suspects, struct suspect, i);
        json_array_append_new(
            array,
            json_pack("{sosbsoso}", "frame", count_json(frame_table_list_place(frames, suspect->frame)),
                      "estimated", suspect->is_estimate, "growth", count_json(suspect->growth), "rate",
                      count_json(suspect->bytes_per_second)));
    }
    return array;
}

static json_t *growth_json(const GArray *all, struct frame_table *frames) {
    json_t *object = json_object();
    for (guint i = 0; i < all->len; i++) {
        const struct filtered_growth *growth = &g_array_index(all, struct filtered_growth, i);
        g_autofree char *key = g_strdup_printf("%u/%u/%s", growth->pid, growth->tid, growth->memory);
        json_object_set_new(object, key,
                            json_pack("{soso}", "suspects", suspects_json(growth->suspects, frames), "doubt",
                                      line_json(growth->doubt, PAGE_TEXT_MAX)));
    }
    return object;
}

static void add_kept_by(json_t *object, const struct result *result, const struct frame *place,
                        enum metric metric, uint64_t value, struct frame_table *frames) {
    g_autoptr(KeptBy) kept = kept_by_find(result, place, metric, value);
    g_autofree char *text = kept ? kept_by_text(kept) : NULL;
    g_autofree char *key = kept ? g_strdup_printf("%u", frame_table_list_place(frames, place)) : NULL;
    if (kept) json_object_set_new(object, key, line_json(text, PAGE_TEXT_MAX));
}

static json_t *roots_json(const struct result *result, struct frame_table *frames) {
    json_t *array = json_array();
    g_autoptr(GArray) roots = heavy_roots(result, MAX_ROOTS);
    for (guint i = 0; i < roots->len; i++) {
        const struct heavy_root *root = &g_array_index(roots, struct heavy_root, i);
        json_t *sites = json_array();
        for (guint s = 0; s < root->site_count; s++)
            json_array_append_new(sites,
                                  APPEND(json_array(), frame_table_list_place(frames, root->sites[s].frame),
                                         root->sites[s].bytes));
        json_array_append_new(
            array, json_pack("{sososbso}", "name", line_json(root->label, PAGE_TEXT_MAX), "bytes",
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

static json_t *resident_json(const struct result *result) {
    if (!result->resident.is_measured) return json_null();
    json_t *parts = json_array();
    for (int part = 0; part < RESIDENT_PARTS; part++)
        if (result->resident.parts[part] > result->total[METRIC_RESIDENT] / SMALLEST_PART)
            json_array_append_new(parts, json_pack("[so]", resident_part_title(part),
                                                   count_json(result->resident.parts[part])));
    g_autofree char *advice = resident_advice(result);
    return json_pack("{sososo}", "at", count_json(result->resident.ns), "advice",
                     line_json(advice, PAGE_SENTENCE_MAX), "parts", parts);
}

/* Without the last, which leads to this page. */
static json_t *next_steps_json(const struct subject *subject) {
    g_autoptr(GArray) steps = next_steps(subject->result, subject->options, subject->finding);
    json_t *array = json_array();
    for (guint i = 0; i + 1 < steps->len; i++) {
        const struct next_step *step = &g_array_index(steps, struct next_step, i);
        json_array_append_new(array, json_pack("[oo]", line_json(step->purpose, PAGE_TEXT_MAX),
                                               line_json(step->command, PAGE_SENTENCE_MAX)));
    }
    return array;
}

static json_t *finding_json(const struct subject *subject, struct frame_table *frames) {
    const struct finding *finding = subject->finding;
    json_t *callers = json_array();
    for (guint i = 0; finding->callers && i < finding->callers->frames->len; i++)
        APPEND(callers, frame_table_list(frames, finding->callers->frames->pdata[i]));
    return json_pack(
        "{sososososbsososo}", "headline", line_json(finding->headline, PAGE_SENTENCE_MAX), "growth",
        line_json(finding->growth, PAGE_SENTENCE_MAX), "where", line_json(finding->where, PAGE_TEXT_MAX),
        "keptBy", line_json(finding->kept_by, PAGE_TEXT_MAX), "grows", finding->kind == FINDING_GROWS,
        "frame", finding->frame ? count_json(frame_table_list_place(frames, finding->frame)) : json_null(),
        "callers", callers, "next", next_steps_json(subject));
}

static void add_sentences(json_t *root, const struct result *result, const struct report_options *options) {
    g_autofree char *estimate = display_estimate(result), *ending = display_ending(result), *reason = NULL;
    leading_metric(result, options, &reason);
    json_object_set_new(root, "ending", line_json(ending, PAGE_SENTENCE_MAX));
    json_object_set_new(root, "reason", line_json(reason, PAGE_SENTENCE_MAX));
    json_object_set_new(root, "estimate", line_json(estimate, PAGE_SENTENCE_MAX));
    json_t *warnings = json_array();
    for (guint i = 0; i < MIN(result->warnings->len, MAX_WARNINGS); i++)
        json_array_append_new(warnings, line_json(result->warnings->pdata[i], PAGE_SENTENCE_MAX));
    json_object_set_new(root, "warnings", warnings);
    json_object_set_new(root, "cutStacks", count_json(result->quality.stacks_truncated));
}

static void add_run(json_t *root, const struct subject *subject) {
    const struct result *result = subject->result;
    const struct report_options *options = subject->options;
    g_autofree char *profile = escape_shell(options->profile ? options->profile : "profile");
    json_object_set_new(root, "command", line_json(result->command, PAGE_TEXT_MAX));
    json_object_set_new(root, "duration", count_json(result->duration_ns));
    json_object_set_new(root, "profile", line_json(profile, PAGE_SENTENCE_MAX));
    json_object_set_new(root, "filters", line_json(options->filters, PAGE_SENTENCE_MAX));
    json_object_set_new(root, "metric", json_string(metric_name(subject->finding->metric)));
    json_object_set_new(root, "maySwitch", json_boolean(options->may_switch));
    json_object_set_new(root, "totals", append_numbers(json_array(), result->total, METRIC_COUNT));
    json_object_set_new(root, "instant", result->has_instant ? count_json(result->instant_ns) : json_null());
    json_object_set_new(root, "onlyObjects", json_boolean(result->only_objects));
    json_object_set_new(root, "allEstimated", json_boolean(is_all_estimated(result)));
    json_object_set_new(root, "lacksOlderPages", json_boolean(result->lacks_older_pages));
    json_object_set_new(root, "hasLost", json_boolean(result->retention.has_lost));
    json_object_set_new(root, "resident", resident_json(result));
}

static GString *encode(const struct subject *subject, const struct digest *digest, struct sources *sources) {
    const struct result *result = subject->result;
    struct frame_table frames;
    frame_table_init(&frames, sources);
    json_auto_t *root = json_object();
    add_run(root, subject);
    add_sentences(root, result, subject->options);
    html_add_timeline(root, result, digest);
    json_object_set_new(root, "finding", finding_json(subject, &frames));
    json_object_set_new(root, "growth", growth_json(subject->growth, &frames));
    json_object_set_new(root, "scan", scan_json(result, subject->finding->suspects, &frames));
    json_object_set_new(root, "nodes", nodes_json(result, digest->nodes, &frames));
    json_object_set_new(root, "entries", entries_json(result, digest->entries, &frames));
    json_object_set_new(root, "shares", shares_json(digest->entries));
    json_object_set_new(root, "cohorts", cohorts_json(digest->cohorts));
    json_object_set(root, "frames", frames.rows);
    json_object_set(root, "snippets", frames.snippets);
    frame_table_deinit(&frames);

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

/* The places that the page names, whatever they weigh. */
static GHashTable *list_favoured(const struct subject *subject) {
    GHashTable *frames = g_hash_table_new(NULL, NULL);
    g_hash_table_add(frames, (gpointer)subject->finding->frame);
    for (guint i = 0; i < subject->growth->len; i++) {
        const GArray *suspects = g_array_index(subject->growth, struct filtered_growth, i).suspects;
        for (guint s = 0; suspects && s < suspects->len; s++)
            g_hash_table_add(frames, (gpointer)g_array_index(suspects, struct suspect, s).frame);
    }
    return frames;
}

/* Gives up detail until the data fits. What is left with none is written as it is. */
void html_write_data(const struct result *result, const struct report_options *options, FILE *out) {
    g_autoptr(Finding) finding = finding_new(result, options);
    g_autoptr(GArray) growth = growth_by_filter(result, finding);
    const struct subject subject = {result, options, finding, growth};
    g_autoptr(GHashTable) favoured = list_favoured(&subject);
    struct ranking *ranking = ranking_new(result, favoured);
    struct sources *sources = options->no_source ? NULL : sources_new();
    double detail = 1;
    for (bool fits = false; !fits;) {
        struct digest *digest = digest_new(ranking, detail);
        detail *= 0.7;
        if (!digest) continue;
        g_autoptr(GString) data = encode(&subject, digest, sources);
        fits = data->len <= MAX_DATA_BYTES || detail < 1e-6;
        if (fits) fputs(data->str, out);
        digest_free(digest);
    }
    if (sources) sources_free(sources);
    ranking_free(ranking);
}
