/* The summary for a terminal: the finding, the totals, the lists, what to do next, and last what is doubtful.
 */
#include <unistd.h>

#include "base/matching.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/next_steps.h"
#include "symbolizer/report/resident_notes.h"
#include "symbolizer/report/sources.h"
#include "symbolizer/report/suspects.h"
#include "symbolizer/report/text_lists.h"

enum {
    SCREEN_ROWS = 39, /* the shell's prompt takes one more */
    CALLERS_SHOWN = 2,
    /* What is less than these parts of its whole is not mentioned. */
    SMALLEST_RESIDENT_PART = 200,
    BROKEN_PART = 100,
    BARE_PART = 10,
    MODULES_SHOWN = 3,
};

static void G_GNUC_PRINTF(3, 4)
    write_field(struct screen *screen, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments), *start = g_strdup_printf("%-13s", name);
    va_end(arguments);
    screen_paragraph(screen, start, STYLE_PLAIN, text);
}

/* Takes the sentence, which may be NULL. */
static void write_sentence(struct screen *screen, enum text_style style, char *sentence) {
    if (sentence) screen_paragraph(screen, "", style, sentence);
    g_free(sentence);
}

/* Only the nearest frames that a reader can act on: a runtime's loops and a wrapper say nothing. */
static void write_callers(const struct finding *finding, struct screen *screen) {
    const struct callers *callers = finding->callers;
    const char *start = "  called by  ";
    for (guint i = 0, shown = 0; i < callers->frames->len && shown < CALLERS_SHOWN; i++) {
        const struct frame *frame = callers->frames->pdata[i];
        if (frame->is_wrapper || frame->kind == FRAME_MARKER ||
            (frame->owner == OWNER_RUNTIME && finding->frame->owner != OWNER_RUNTIME))
            continue;
        if (frame == callers->user_frame) break;
        screen_place(screen, start, STYLE_PLAIN, frame);
        start = "             ";
        shown++;
    }
    if (callers->user_frame) screen_place(screen, "  your code  ", STYLE_PLACE, callers->user_frame);
}

static void write_source(const struct frame *frame, struct screen *screen) {
    struct sources *sources = sources_new();
    g_autofree char *source = sources_line(sources, frame);
    if (source && *source) screen_line(screen, "             ", STYLE_STRONG, source);
    sources_free(sources);
}

static void write_finding(const struct result *result, const struct report_options *options,
                          const struct finding *finding, struct screen *screen) {
    write_sentence(screen, STYLE_STRONG, display_ending(result));
    screen_paragraph(screen, "", STYLE_STRONG, finding->headline);
    if (finding->frame) {
        screen_place(screen, "  at         ", STYLE_PLACE, finding->frame);
        if (!options->no_source) write_source(finding->frame, screen);
        write_callers(finding, screen);
    }
    if (finding->kept_by) screen_paragraph(screen, "  kept by    ", STYLE_PLAIN, finding->kept_by);
    if (finding->where) screen_paragraph(screen, "  in         ", STYLE_PLAIN, finding->where);
    const char *doubt = finding->metric == METRIC_PEAK ? finding->doubt : NULL;
    if (finding->growth) screen_paragraph(screen, "", STYLE_PLAIN, finding->growth);
    if (doubt && g_strcmp0(doubt, finding->growth)) screen_paragraph(screen, "", STYLE_PLAIN, doubt);
    write_sentence(screen, STYLE_PLAIN, resident_advice(result));
}

static void write_totals(const struct result *result, struct screen *screen) {
    const uint64_t *total = result->total;
    screen_line(screen, "\nCommand      ", STYLE_PLAIN, result->command ? result->command : "");
    write_field(screen, "Duration", result->run_id && *result->run_id ? "%s (run %s)" : "%s",
                display_duration(result->duration_ns).text, result->run_id);
    g_autoptr(GString) peak = g_string_new(display_bytes(total[METRIC_PEAK]).text);
    if (result->has_instant)
        g_string_append_printf(peak, " at %s", display_duration(result->instant_ns).text);
    if (result->only_objects)
        g_string_append(peak, " of objects");
    else
        g_string_append_printf(peak, " (heap %s, mapped %s)",
                               display_bytes(result->peak_of[MEMORY_HEAP]).text,
                               display_bytes(result->peak_of[MEMORY_MAPPED]).text);
    if (result->peak_rss) g_string_append_printf(peak, "; RSS %s", display_bytes(result->peak_rss).text);
    write_field(screen, result->has_instant ? "Live" : "Peak", "%s", peak->str);
    write_field(screen, "Leaked", "%s", display_bytes(total[METRIC_LEAKED]).text);
    write_field(screen, "Allocated", "%s in %s allocations, %s of them temporary",
                display_bytes(total[METRIC_ALLOCATED]).text, display_count(total[METRIC_ALLOCATIONS]).text,
                display_percent(total[METRIC_TEMPORARY], total[METRIC_ALLOCATIONS]).text);
}

static void write_resident(const struct result *result, struct screen *screen) {
    const struct resident_summary *resident = &result->resident;
    if (resident->why_absent)
        screen_whole_line(screen, "Resident     not measured, because ", STYLE_PLAIN, resident->why_absent);
    if (!resident->is_measured) return;
    uint64_t total = result->total[METRIC_RESIDENT];
    g_autoptr(GString) parts = g_string_new(NULL);
    for (int part = 0; part < RESIDENT_PARTS; part++)
        if (resident->parts[part] > total / SMALLEST_RESIDENT_PART)
            g_string_append_printf(parts, "%s %s in %s", parts->len ? "," : ":",
                                   display_bytes(resident->parts[part]).text, resident_part_title(part));
    write_field(screen, "Resident", "%s at %s%s", display_bytes(total).text,
                display_duration(resident->ns).text, parts->str);
}

static void write_scan(const struct result *result, struct screen *screen) {
    const struct retention_summary *scan = &result->retention;
    if (!scan->is_scanned) return;
    write_field(screen, "Scanned", "at %s, with a pause of %s",
                scan->is_at_exit ? "exit" : display_duration(scan->ns).text,
                display_duration(scan->pause_ns).text);
    if (!scan->has_lost)
        write_field(screen, "Lost", "not known, because %s", scan->why_no_lost);
    else if (scan->lost_below)
        write_field(screen, "Lost", "%s, of which %s hangs on other lost blocks",
                    display_bytes(result->total[METRIC_LOST]).text, display_bytes(scan->lost_below).text);
    else
        write_field(screen, "Lost", "%s", display_bytes(result->total[METRIC_LOST]).text);
}

static void write_next_steps(const struct result *result, const struct report_options *options,
                             const struct finding *finding, struct screen *screen) {
    g_autoptr(GArray) steps = next_steps(result, options, finding);
    for (guint i = 0; i < steps->len; i++) {
        const struct next_step *step = &g_array_index(steps, struct next_step, i);
        screen_line(screen, i ? "" : "\n", STYLE_PLAIN, step->purpose);
        screen_whole_line(screen, "  ", STYLE_PLACE, step->command);
    }
}

static bool lacks_its_line(const struct finding *finding, const struct bare_module *module) {
    return finding->frame && !finding->frame->line &&
           !g_strcmp0(finding->frame->module, file_name_of(module->path));
}

/* Under a script's line, native names add little. */
static void write_bare_modules(const struct result *result, const struct finding *finding,
                               struct screen *screen) {
    g_autoptr(GString) list = g_string_new(NULL);
    bool is_native = !finding->frame || finding->frame->kind != FRAME_SCRIPT;
    for (guint i = 0, shown = 0; i < result->bare_modules->len; i++) {
        const struct bare_module *module = &g_array_index(result->bare_modules, struct bare_module, i);
        bool is_notable = is_native && shown < MODULES_SHOWN &&
                          module->allocated >= result->total[METRIC_ALLOCATED] / BARE_PART;
        if (!is_notable && !lacks_its_line(finding, module)) continue;
        g_string_append_printf(list, "%s%s (%s)", shown++ ? ", " : "", file_name_of(module->path),
                               !module->is_readable      ? "not readable"
                               : module->has_all_symbols ? "no lines"
                                                         : "stripped");
    }
    if (list->len)
        write_sentence(screen, STYLE_FAINT,
                       g_strdup_printf("Without debug data: %s. Build with -g, install the -dbgsym package, "
                                       "or pass --search-path DIR or --debuginfod.",
                                       list->str));
}

static void write_notes(const struct result *result, const struct finding *finding, struct screen *screen) {
    const struct quality *quality = &result->quality;

    for (int i = 0; i < RUNTIME_COUNT; i++)
        if (result->peak_in_heap_pages[i] && !result->has_divided_pages[i])
            write_sentence(
                screen, STYLE_FAINT,
                g_strdup_printf("%s of the peak is %s", display_bytes(result->peak_in_heap_pages[i]).text,
                                runtime_list[i]->heap_pages->hint));
    write_bare_modules(result, finding, screen);
    uint64_t broken = quality->stacks_truncated + quality->stacks_with_gaps,
             all = broken + quality->stacks_complete;
    if (broken > all / BROKEN_PART)
        write_sentence(screen, STYLE_FAINT,
                       g_strdup_printf("%s of the stacks are %s.", display_percent(broken, all).text,
                                       !quality->stacks_with_gaps  ? "truncated"
                                       : quality->stacks_truncated ? "truncated or have a gap"
                                                                   : "missing some frames"));
    if (quality->events_lost)
        write_sentence(screen, STYLE_FAINT,
                       g_strdup_printf("Events lost: %s.", display_count(quality->events_lost).text));
}

/* The commands print the warnings after the summary, and they belong on the same screen. */
static guint warning_rows(const struct result *result) {
    guint rows = 0;
    for (guint i = 0; i < result->warnings->len; i++)
        rows += (strlen("warning: ") + strlen(result->warnings->pdata[i])) / SCREEN_COLUMNS + 1;
    return rows;
}

/* As no-color.org asks. */
static bool wants_colour(FILE *out) {
    const char *refusal = g_getenv("NO_COLOR");
    return isatty(fileno(out)) && !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void report_text(const struct result *result, const struct report_options *options, FILE *out) {
    g_autoptr(Finding) finding = finding_new(result, options);
    g_autoptr(GString) top = g_string_new(NULL), bottom = g_string_new(NULL), notes = g_string_new(NULL);
    struct screen start = {top, wants_colour(out)}, end = {bottom, start.has_colour};
    write_finding(result, options, finding, &start);
    write_totals(result, &start);
    write_scan(result, &start);
    write_resident(result, &start);
    write_sentence(&start, STYLE_FAINT, display_estimate(result));

    write_next_steps(result, options, finding, &end);
    write_notes(result, finding, &(struct screen){notes, end.has_colour});
    if (notes->len) g_string_append_printf(bottom, "\n%s", notes->str);
    text_lists_write(result, options, finding,
                     SCREEN_ROWS - (int)(screen_rows(&start) + screen_rows(&end) + warning_rows(result)),
                     &start);
    fputs(top->str, out);
    fputs(bottom->str, out);
}
