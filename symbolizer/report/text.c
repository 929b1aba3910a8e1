/* The summary for a terminal. */
#include <string.h>

#include "base/escape.h"
#include "base/order.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/formats.h"
#include "symbolizer/report/resident_notes.h"
#include "symbolizer/report/retainers.h"
#include "symbolizer/report/suspects.h"
#include "symbolizer/report/top_sites.h"

enum {
    SITES_SHOWN = 10,
    EXTRA_LEAKS_SHOWN = 5,
    REMAINDERS_SHOWN = 5,
    SMALLEST_PART = 1000, /* of the resident memory, that is listed */
    PROCESSES_SHOWN = 5,
    ROOTS_SHOWN = 5,
    NOTABLE_PART = 10, /* of a root, for a site that is listed */
    SITE_DETAIL_INDENT = 25,
    SUSPECT_DETAIL_INDENT = 31,
    MODULES_SHOWN = 8,
    MAX_NAME = 120,
    MAX_PATH = 300,
    MAX_COMMAND = 200,
    MAX_PROCESS_COMMAND = 70,
};

static void write_heading(const struct result *result, FILE *out) {
    g_autofree char *command = escape_terminal(result->command, MAX_COMMAND);
    g_autofree char *run = escape_terminal(result->run_id, MAX_NAME);
    g_autofree char *estimate = display_estimate(result);
    g_autofree char *ending = display_ending(result),
                    *shown = ending ? escape_terminal(ending, MAX_PATH) : NULL;
    if (shown) fprintf(out, "%s\n\n", shown);
    fprintf(out, "Command      %s\n", command);
    fprintf(out, "Duration     %s", display_duration(result->duration_ns).text);
    if (*run) fprintf(out, " (run %s)", run);
    fputs("\n\n", out);
    if (estimate) fprintf(out, "%s\n\n", estimate);
}

static void write_totals(const struct result *result, FILE *out) {
    const uint64_t *total = result->total;
    fprintf(out, "%-13s%s", result->has_instant ? "Live" : "Peak", display_bytes(total[METRIC_PEAK]).text);
    if (result->has_instant) fprintf(out, " at %s", display_duration(result->instant_ns).text);
    if (result->only_objects)
        fputs(" of objects", out);
    else
        fprintf(out, " (heap %s, mapped %s)", display_bytes(result->peak_of[MEMORY_HEAP]).text,
                display_bytes(result->peak_of[MEMORY_MAPPED]).text);
    if (result->peak_rss) fprintf(out, "; peak RSS %s", display_bytes(result->peak_rss).text);
    fprintf(out, "\nLeaked       %s\n", display_bytes(total[METRIC_LEAKED]).text);
    fprintf(out, "Allocated    %s\n", display_bytes(total[METRIC_ALLOCATED]).text);
    fprintf(out, "Allocations  %s\n", display_count(total[METRIC_ALLOCATIONS]).text);
    fprintf(out, "Temporary    %s (%s of allocations)\n", display_count(total[METRIC_TEMPORARY]).text,
            display_percent(total[METRIC_TEMPORARY], total[METRIC_ALLOCATIONS]).text);
}

static void write_resident(const struct result *result, FILE *out) {
    const struct resident_summary *resident = &result->resident;
    g_autofree char *why = resident->why_absent ? escape_terminal(resident->why_absent, MAX_PATH) : NULL;
    if (why) fprintf(out, "Resident     not measured, because %s\n", why);
    if (!resident->is_measured) return;
    uint64_t total = result->total[METRIC_RESIDENT];
    fprintf(out, "Resident     %s at %s\n", display_bytes(total).text, display_duration(resident->ns).text);
    for (int part = 0; part < RESIDENT_PARTS; part++)
        if (resident->parts[part] > total / SMALLEST_PART)
            fprintf(out, "  %11s  %6s  %s\n", display_bytes(resident->parts[part]).text,
                    display_percent(resident->parts[part], total).text, resident_part_title(part));
    g_autofree char *advice = resident_advice(result);
    if (advice) fprintf(out, "\n%s\n", advice);
}

static void write_scan(const struct result *result, FILE *out) {
    const struct retention_summary *scan = &result->retention;
    if (!scan->is_scanned) return;
    fprintf(out, "Scanned      at %s, with a pause of %s\n",
            scan->is_at_exit ? "exit" : display_duration(scan->ns).text,
            display_duration(scan->pause_ns).text);
    g_autofree char *why = scan->has_lost ? NULL : escape_terminal(scan->why_no_lost, MAX_PATH);
    if (why)
        fprintf(out, "Lost         not known, because %s\n", why);
    else if (scan->lost_below)
        fprintf(out, "Lost         %s, of which %s hangs on other lost blocks\n",
                display_bytes(result->total[METRIC_LOST]).text, display_bytes(scan->lost_below).text);
    else
        fprintf(out, "Lost         %s\n", display_bytes(result->total[METRIC_LOST]).text);
}

static int compare_processes(gconstpointer left, gconstpointer right, gpointer metric) {
    uint64_t a = ((const struct result_process *)left)->total[GPOINTER_TO_INT(metric)];
    uint64_t b = ((const struct result_process *)right)->total[GPOINTER_TO_INT(metric)];
    return ORDER(b, a);
}

static void write_processes(const struct result *result, enum metric metric, FILE *out) {
    static const char row[] = "  %8s  %10s  %10s  %10s  %13s  %s\n";
    g_autoptr(GArray) processes = g_array_copy(result->processes);
    g_array_sort_with_data(processes, compare_processes, GINT_TO_POINTER(metric));

    fprintf(out, "\nProcesses: %s\n", display_count(processes->len).text);
    fprintf(out, row, "pid", "peak", "leaked", "allocated", "allocations", "command");
    for (guint i = 0; i < MIN(processes->len, PROCESSES_SHOWN); i++) {
        const struct result_process *process = &g_array_index(processes, struct result_process, i);
        g_autofree char *pid = g_strdup_printf("%u", process->pid);
        g_autofree char *command = escape_terminal(process->command, MAX_PROCESS_COMMAND);
        fprintf(out, row, pid, display_bytes(process->total[METRIC_PEAK]).text,
                display_bytes(process->total[METRIC_LEAKED]).text,
                display_bytes(process->total[METRIC_ALLOCATED]).text,
                display_count(process->total[METRIC_ALLOCATIONS]).text, command);
    }
    if (processes->len > PROCESSES_SHOWN)
        fprintf(out, "  and %s more; --format json lists them all\n",
                display_count(processes->len - PROCESSES_SHOWN).text);
}

static void write_name(const struct frame *frame, FILE *out) {
    g_autofree char *name = display_name(frame);
    g_autofree char *text = escape_terminal(name, MAX_NAME);
    fputs(text, out);
}

static void write_place(const struct frame *frame, FILE *out) {
    write_name(frame, out);
    if (!frame->file && (!frame->module || frame_is_unnamed(frame))) return;
    g_autofree char *place = escape_terminal(frame->file ? frame->file : frame->module, MAX_PATH);
    if (frame->file && frame->line)
        fprintf(out, " (%s:%u)", place, frame->line);
    else
        fprintf(out, " (%s)", place);
}

static struct figure marked(struct figure figure, bool is_estimate) {
    struct figure marked;
    g_snprintf(marked.text, sizeof marked.text, "%s%s", is_estimate ? "~" : "", figure.text);
    return marked;
}

static void write_row(const struct result *result, enum metric metric, const struct top_site *site,
                      FILE *out) {
    fprintf(out, "  %11s  %6s  ", marked(display_value(metric, site->value), site->is_estimate).text,
            display_percent(site->value, result->total[metric]).text);
    write_place(site->frame, out);
    fputc('\n', out);
}

static void write_kept_by(const struct result *result, const struct frame *place, enum metric metric,
                          uint64_t value, int indent, FILE *out) {
    g_autoptr(KeptBy) kept = kept_by_find(result, place, metric, value);
    g_autofree char *text = kept ? kept_by_text(kept) : NULL,
                    *shown = text ? escape_terminal(text, MAX_PATH) : NULL;
    if (shown) fprintf(out, "%*skept by  %s\n", indent, "", shown);
}

static void write_allocator(enum metric metric, const struct top_site *site, FILE *out) {
    fprintf(out, "%*s", SITE_DETAIL_INDENT, "");
    if (site->allocator_value < site->value)
        fprintf(out, "%s ", display_value(metric, site->allocator_value).text);
    fputs("via ", out);
    write_name(site->allocator, out);
    fputc('\n', out);
}

/* The heads are what to free, and the rest goes with them. */
static void write_lost(const struct result *result, guint limit, FILE *out) {
    g_autoptr(GArray) sites = top_sites(result, METRIC_LOST, limit);
    if (!sites->len) fputs("\nLost memory: none\n", out);
    for (int below = 0; below <= 1; below++) {
        const char *heading = below ? "Lost with them: blocks that hang on those"
                                    : "Lost memory: blocks that nothing points to";
        for (guint i = 0; i < sites->len; i++) {
            struct top_site site = g_array_index(sites, struct top_site, i);
            if (!(site.value = below ? site.below_lost : site.value - site.below_lost)) continue;
            if (heading) fprintf(out, "\n%s\n", g_steal_pointer(&heading));
            write_row(result, METRIC_LOST, &site, out);
            if (below) write_kept_by(result, site.frame, METRIC_LOST, site.value, SITE_DETAIL_INDENT, out);
        }
    }
}

static void write_roots(const struct result *result, FILE *out) {
    g_autoptr(GArray) roots = heavy_roots(result, ROOTS_SHOWN);
    if (roots->len) fputs("\nRoots that keep most alive, and the sites that made it\n", out);
    for (guint i = 0; i < roots->len; i++) {
        const struct heavy_root *root = &g_array_index(roots, struct heavy_root, i);
        g_autofree char *label = escape_terminal(root->label, MAX_PATH);
        fprintf(out, "  %11s  %s\n", marked(display_bytes(root->bytes), root->is_estimate).text, label);
        for (guint s = 0; s < root->site_count && (!s || root->sites[s].bytes > root->bytes / NOTABLE_PART);
             s++) {
            fprintf(out, "%21s  ", display_percent(root->sites[s].bytes, root->bytes).text);
            write_place(root->sites[s].frame, out);
            fputc('\n', out);
        }
    }
}

static void write_sites(const struct result *result, enum metric metric, guint limit, FILE *out) {
    if (metric == METRIC_LOST) return write_lost(result, limit, out);
    g_autoptr(GArray) sites = top_sites(result, metric, limit);
    fprintf(out, "\n%s: %s\n", metric_title(metric), sites->len ? "top sites" : "none");
    for (guint i = 0; i < sites->len; i++) {
        const struct top_site *site = &g_array_index(sites, struct top_site, i);
        write_row(result, metric, site, out);
        if (site->allocator) write_allocator(metric, site, out);
        write_kept_by(result, site->frame, metric, site->value, SITE_DETAIL_INDENT, out);
    }
    g_autoptr(GArray) remainders = top_remainders(result, metric);
    if (remainders->len) fputs("At no site:\n", out);
    for (guint i = 0; i < MIN(remainders->len, REMAINDERS_SHOWN); i++)
        write_row(result, metric, &g_array_index(remainders, struct top_site, i), out);
}

static void write_suspects(const struct result *result, FILE *out) {
    g_autoptr(GArray) suspects = leak_suspects(result, EXTRA_LEAKS_SHOWN);
    if (suspects->len) fputs("\nLeak suspects: live bytes that grow through the run\n", out);
    for (guint i = 0; i < suspects->len; i++) {
        const struct suspect *suspect = &g_array_index(suspects, struct suspect, i);
        fprintf(out, "  %11s  %10s/s  ", marked(display_bytes(suspect->growth), suspect->is_estimate).text,
                display_bytes(suspect->bytes_per_second).text);
        write_place(suspect->frame, out);
        fputc('\n', out);
        write_kept_by(result, suspect->frame, METRIC_PEAK, suspect->growth, SUSPECT_DETAIL_INDENT, out);
    }
    g_autofree char *doubt = leak_doubt(result);
    if (doubt) fprintf(out, "\n%s\n", doubt);
}

static void write_share(const char *heading, uint64_t good, const char *good_word, uint64_t bad,
                        const char *bad_word, FILE *out) {
    if (!good && !bad) return;
    fprintf(out, "%-13s%s %s", heading, display_percent(good, good + bad).text, good_word);
    if (bad)
        fprintf(out, " (%s of %s %s)", display_count(bad).text, display_count(good + bad).text, bad_word);
    fputc('\n', out);
}

static void write_quality(const struct quality *quality, FILE *out) {
    fputc('\n', out);
    write_share("Stacks", quality->stacks_complete, "complete",
                quality->stacks_truncated + quality->stacks_with_gaps,
                !quality->stacks_with_gaps  ? "truncated"
                : quality->stacks_truncated ? "truncated or with a gap"
                                            : "with a gap",
                out);
    write_share("Frames", quality->frames_named, "named", quality->frames_unnamed, "unnamed", out);
    fprintf(out, "Events lost  %s\n", display_count(quality->events_lost).text);
}

static void write_bare_modules(const struct result *result, FILE *out) {
    const GArray *modules = result->bare_modules;
    if (!modules->len) return;
    fputs("\nWithout debug data, and the share of allocated bytes that passes through:\n", out);
    for (guint i = 0; i < MIN(modules->len, MODULES_SHOWN); i++) {
        const struct bare_module *module = &g_array_index(modules, struct bare_module, i);
        g_autofree char *path = escape_terminal(module->path, MAX_PATH);
        fprintf(out, "  %6s  %s (%s)\n",
                display_percent(module->allocated, result->total[METRIC_ALLOCATED]).text, path,
                !module->is_readable      ? "not readable"
                : module->has_all_symbols ? "no lines"
                                          : "stripped");
    }
    if (modules->len > MODULES_SHOWN)
        fprintf(out, "  and %u more; `memtrack inspect` lists them all\n", modules->len - MODULES_SHOWN);
    fputs("  Build with -g, install the -dbgsym package, or pass --search-path DIR or --debuginfod.\n", out);
}

void report_text(const struct result *result, const struct report_options *options, FILE *out) {
    write_heading(result, out);
    write_totals(result, out);
    write_scan(result, out);
    write_resident(result, out);
    g_autofree char *reason = NULL;
    enum metric metric = leading_metric(result, options, &reason);
    if (result->processes->len > 1) write_processes(result, metric, out);
    write_suspects(result, out);
    if (reason) fprintf(out, "\n%s\n", reason);
    write_sites(result, metric, SITES_SHOWN, out);
    if (reason) write_sites(result, options->metric, EXTRA_LEAKS_SHOWN, out);
    if (options->metric == METRIC_PEAK && result->total[METRIC_LEAKED])
        write_sites(result, METRIC_LEAKED, EXTRA_LEAKS_SHOWN, out);
    if (options->metric == METRIC_PEAK && result->total[METRIC_LOST])
        write_lost(result, EXTRA_LEAKS_SHOWN, out);
    write_roots(result, out);
    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (result->peak_in_heap_pages[i] && !result->has_divided_pages[i])
            fprintf(out, "\n%s of the peak is %s\n", display_bytes(result->peak_in_heap_pages[i]).text,
                    runtime_list[i]->heap_pages->hint);
    write_bare_modules(result, out);
    write_quality(&result->quality, out);
}
