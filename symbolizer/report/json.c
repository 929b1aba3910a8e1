/* The summary for scripts. */
#include <jansson.h>

#include "base/json_values.h"
#include "base/version.h"
#include "symbolizer/report/callers.h"
#include "symbolizer/report/formats.h"
#include "symbolizer/report/resident_notes.h"
#include "symbolizer/report/retainers.h"
#include "symbolizer/report/suspects.h"
#include "symbolizer/report/top_sites.h"

enum { SITES_LISTED = 20 };

static void set_integer(json_t *object, const char *key, uint64_t value) {
    json_object_set_new(object, key, count_json(value));
}

static void set_measured(json_t *object, const char *key, uint64_t value, bool was_measured) {
    json_object_set_new(object, key, was_measured ? count_json(value) : json_null());
}

static void set_string(json_t *object, const char *key, const char *bytes) {
    json_object_set_new(object, key, text_json(bytes));
}

static json_t *totals_json(const struct result *result, const uint64_t total[METRIC_COUNT]) {
    json_t *object = json_object();
    set_integer(object, "allocations", total[METRIC_ALLOCATIONS]);
    set_integer(object, "allocated_bytes", total[METRIC_ALLOCATED]);
    set_integer(object, "peak_bytes", total[METRIC_PEAK]);
    set_integer(object, "leaked_bytes", total[METRIC_LEAKED]);
    set_integer(object, "temporary_allocations", total[METRIC_TEMPORARY]);
    set_measured(object, "resident_bytes", total[METRIC_RESIDENT], result->resident.is_measured);
    set_measured(object, "lost_bytes", total[METRIC_LOST], result->retention.has_lost);
    return object;
}

static json_t *resident_json(const struct result *result) {
    if (!result->resident.is_measured) return json_null();
    json_t *object = json_object();
    set_integer(object, "at_ns", result->resident.ns);
    for (int part = 0; part < RESIDENT_PARTS; part++)
        set_integer(object, resident_part_key(part), result->resident.parts[part]);
    g_autofree char *advice = resident_advice(result);
    set_string(object, "advice", advice);
    return object;
}

static json_t *peak_json(const struct result *result) {
    json_t *object = json_object();
    set_integer(object, "heap_bytes", result->peak_of[MEMORY_HEAP]);
    set_integer(object, "mapped_bytes", result->peak_of[MEMORY_MAPPED]);
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->heap_pages)
            set_integer(object, runtime_list[i]->heap_pages->json_key, result->peak_in_heap_pages[i]);
    set_measured(object, "rss_bytes", result->peak_rss, result->peak_rss);
    set_measured(object, "at_ns", result->instant_ns, result->has_instant);
    return object;
}

static json_t *quality_json(const struct quality *quality) {
    json_t *object = json_object();
    set_integer(object, "stacks_complete", quality->stacks_complete);
    set_integer(object, "stacks_truncated", quality->stacks_truncated);
    set_integer(object, "stacks_with_gaps", quality->stacks_with_gaps);
    set_integer(object, "frames_named", quality->frames_named);
    set_integer(object, "frames_unnamed", quality->frames_unnamed);
    set_integer(object, "events_lost", quality->events_lost);
    return object;
}

static json_t *processes_json(const struct result *result) {
    const GArray *processes = result->processes;
    json_t *array = json_array();
    for (guint i = 0; i < processes->len; i++) {
        const struct result_process *process = &g_array_index(processes, struct result_process, i);
        json_t *object = json_object();
        set_integer(object, "pid", process->pid);
        set_string(object, "command", process->command);
        json_object_set_new(object, "totals", totals_json(result, process->total));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *site_json(const struct frame *frame, uint64_t value) {
    json_t *object = json_object();
    set_integer(object, "value", value);
    set_string(object, "name", frame->name);
    set_string(object, "kind", frame_kind_name(frame));
    set_string(object, "module", frame->module);
    set_string(object, "file", frame->file);
    json_object_set_new(object, "line", frame->line ? json_integer(frame->line) : json_null());
    return object;
}

static void set_retainer(json_t *object, const struct result *result, const struct frame *place,
                         enum metric metric, uint64_t value) {
    g_autoptr(KeptBy) kept = kept_by_find(result, place, metric, value);
    json_object_set_new(object, "retained_by", kept ? texts_json(kept->steps) : json_null());
    json_object_set_new(object, "retained_share",
                        kept ? json_real((double)kept->bytes / (double)kept->of) : json_null());
}

static json_t *frame_json(const struct frame *frame) {
    json_t *object = site_json(frame, 0);
    json_object_del(object, "value");
    return object;
}

static void set_callers(json_t *object, const struct callers *callers) {
    json_t *array = json_array();
    for (guint i = 0; i < callers->frames->len; i++)
        json_array_append_new(array, frame_json(callers->frames->pdata[i]));
    json_object_set_new(object, "callers", array);
    json_object_set_new(object, "user_frame",
                        callers->user_frame ? frame_json(callers->user_frame) : json_null());
}

static json_t *scan_json(const struct result *result) {
    if (!result->retention.is_scanned) return json_null();
    json_t *object = json_object(), *array = json_array();
    set_integer(object, "at_ns", result->retention.ns);
    set_integer(object, "pause_ns", result->retention.pause_ns);
    json_object_set_new(object, "at_exit", json_boolean(result->retention.is_at_exit));
    g_autoptr(GArray) roots = heavy_roots(result, SITES_LISTED);
    for (guint i = 0; i < roots->len; i++) {
        const struct heavy_root *root = &g_array_index(roots, struct heavy_root, i);
        json_t *sites = json_array();
        for (guint s = 0; s < root->site_count; s++)
            json_array_append_new(sites, site_json(root->sites[s].frame, root->sites[s].bytes));
        json_array_append_new(
            array, json_pack("{sososbso}", "name", text_json(root->label), "value", count_json(root->bytes),
                             "estimated", root->is_estimate, "sites", sites));
    }
    json_object_set_new(object, "roots", array);
    return object;
}

/* Takes the sites. */
static json_t *top_sites_json(const struct result *result, enum metric metric, GArray *taken) {
    g_autoptr(GArray) sites = taken;
    json_t *array = json_array();
    for (guint i = 0; i < sites->len; i++) {
        const struct top_site *site = &g_array_index(sites, struct top_site, i);
        json_t *object = site_json(site->frame, site->value);
        json_object_set_new(object, "estimated", json_boolean(site->is_estimate));
        json_object_set_new(
            object, "allocator",
            site->allocator ? site_json(site->allocator, site->allocator_value) : json_null());
        if (metric == METRIC_LOST) set_integer(object, "head_bytes", site->value - site->below_lost);
        g_autoptr(Callers) callers = site_callers(result, site->frame, metric);
        set_callers(object, callers);
        set_retainer(object, result, site->frame, metric, site->value);
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *suspects_json(const struct result *result, const GArray *suspects) {
    json_t *array = json_array();
    for (guint i = 0; i < suspects->len; i++) {
        const struct suspect *suspect = &g_array_index(suspects, struct suspect, i);
        json_t *object = site_json(suspect->frame, suspect->growth);
        json_object_set_new(object, "estimated", json_boolean(suspect->is_estimate));
        set_integer(object, "bytes_per_second", suspect->bytes_per_second);
        g_autoptr(Callers) callers = suspect_callers(result, suspect->frame);
        set_callers(object, callers);
        set_retainer(object, result, suspect->frame, METRIC_PEAK, suspect->growth);
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *bare_modules_json(const GArray *modules) {
    json_t *array = json_array();
    for (guint i = 0; i < modules->len; i++) {
        const struct bare_module *module = &g_array_index(modules, struct bare_module, i);
        json_t *object = json_object();
        set_string(object, "path", module->path);
        set_integer(object, "allocated_bytes", module->allocated);
        set_integer(object, "frames_unnamed", module->unnamed);
        json_array_append_new(array, object);
    }
    return array;
}

void report_json(const struct result *result, const struct report_options *options, FILE *out) {
    json_auto_t *root = json_object();
    set_integer(root, "format_version", SUMMARY_FORMAT_VERSION);
    set_string(root, "run", result->run_id);
    set_string(root, "command", result->command);
    set_integer(root, "duration_ns", result->duration_ns);
    json_object_set_new(root, "estimated", json_boolean(is_all_estimated(result)));
    set_integer(root, "sample_bytes", result->sample_bytes);
    set_measured(root, "object_sample_bytes", result->object_sample_bytes, result->object_sample_bytes);
    set_string(root, "fatal_error", result->fatal_error);
    json_object_set_new(root, "totals", totals_json(result, result->total));
    json_object_set_new(root, "peak", peak_json(result));
    json_object_set_new(root, "resident", resident_json(result));
    set_string(root, "why_no_resident", result->resident.why_absent);
    json_object_set_new(root, "scan", scan_json(result));
    set_string(root, "why_no_lost", result->retention.why_no_lost);
    json_object_set_new(root, "quality", quality_json(&result->quality));
    json_object_set_new(root, "processes", processes_json(result));
    set_string(root, "metric", metric_name(options->metric));
    json_object_set_new(
        root, "top_sites",
        top_sites_json(result, options->metric, top_sites(result, options->metric, SITES_LISTED)));
    json_object_set_new(root, "remainders",
                        top_sites_json(result, options->metric, top_remainders(result, options->metric)));
    g_autofree char *doubt = NULL;
    g_autoptr(GArray) suspects = leak_suspects(result, SITES_LISTED, &doubt);
    json_object_set_new(root, "leak_suspects", suspects_json(result, suspects));
    set_string(root, "leak_doubt", doubt);
    json_object_set_new(root, "modules_without_debug_data", bare_modules_json(result->bare_modules));
    json_object_set_new(root, "warnings", texts_json(result->warnings));
    /* ASCII, because a terminal obeys some control characters that JSON lets through. */
    json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(3) | JSON_ENSURE_ASCII);
    fputc('\n', out);
}
