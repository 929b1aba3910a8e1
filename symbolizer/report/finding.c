#include "symbolizer/report/finding.h"

#include "base/escape.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/resident_notes.h"
#include "symbolizer/report/retainers.h"
#include "symbolizer/report/suspects.h"
#include "symbolizer/report/top_sites.h"

enum {
    /* Growth below this part of the top site is mentioned, but does not lead. */
    GROWTH_PART = 50,
    MARGIN_PART = 4,
    COMMAND_CHARACTERS_MAX = 40,
};

static const char *about(bool is_estimate) { return is_estimate ? "about " : ""; }

static const char *whole_of(const struct result *result, enum metric metric) {
    static const char *const wholes[METRIC_COUNT] = {
        [METRIC_PEAK] = "the peak",
        [METRIC_LEAKED] = "what was never freed",
        [METRIC_ALLOCATED] = "all that was allocated",
        [METRIC_ALLOCATIONS] = "all",
        [METRIC_TEMPORARY] = "all",
        [METRIC_RESIDENT] = "the resident memory",
        [METRIC_LOST] = "what is lost",
    };
    return metric == METRIC_PEAK && result->has_instant ? "what was live" : wholes[metric];
}

static char *say_fills(const struct result *result, const struct finding *finding) {
    static const char *const deeds[METRIC_COUNT][2] = {
        [METRIC_PEAK] = {"holds", ""},
        [METRIC_LEAKED] = {"left", " unfreed"},
        [METRIC_ALLOCATED] = {"allocated", ""},
        [METRIC_ALLOCATIONS] = {"made", " allocations"},
        [METRIC_TEMPORARY] = {"made", " temporary allocations"},
        [METRIC_RESIDENT] = {"keeps", " in RAM"},
        [METRIC_LOST] = {"lost", " that nothing points to"},
    };
    g_autofree char *name = display_name(finding->frame);
    enum metric metric = finding->metric;
    return g_strdup_printf("%s %s %s%s%s, %s of %s.", name, deeds[metric][0], about(finding->is_estimate),
                           display_value(metric, finding->value).text, deeds[metric][1],
                           display_percent(finding->value, result->total[metric]).text,
                           whole_of(result, metric));
}

static char *say_grows(const struct result *result, const struct suspect *suspect) {
    g_autofree char *name = display_name(suspect->frame);
    uint64_t peak = result->total[METRIC_PEAK];
    /* What grew after the peak, or after `--at`, can be more than that. */
    g_autofree char *share = suspect->growth > peak
                                 ? g_strdup("")
                                 : g_strdup_printf(", %s of %s", display_percent(suspect->growth, peak).text,
                                                   whole_of(result, METRIC_PEAK));
    return g_strdup_printf("%s keeps growing: by %s%s%s, at %s/s.", name, about(suspect->is_estimate),
                           display_bytes(suspect->growth).text, share,
                           display_bytes(suspect->bytes_per_second).text);
}

static char *say_other_growth(const struct result *result, const struct suspect *suspect, const char *doubt) {
    g_autofree char *place = suspect ? display_place(suspect->frame) : NULL;
    if (suspect)
        return g_strdup_printf("%s grew by %s%s.", place, about(suspect->is_estimate),
                               display_bytes(suspect->growth).text);
    return g_strdup(doubt || !result->history ? doubt : "Nothing grows.");
}

static bool has_several_threads(const struct result *result, uint32_t process) {
    uint32_t count = 0;
    for (guint i = 0; i < result->threads->len; i++) {
        const struct result_thread *thread = &g_array_index(result->threads, struct result_thread, i);
        count += thread->process == process && thread->tid;
    }
    return count > 1;
}

static char *say_where(const struct result *result, const struct callers *callers) {
    if (callers->thread >= result->threads->len || !result->processes->len) return NULL;
    const struct result_thread *thread =
        &g_array_index(result->threads, struct result_thread, callers->thread);
    const struct result_process *process =
        &g_array_index(result->processes, struct result_process, thread->process);
    GString *text = g_string_new(NULL);
    g_autofree char *command = escape_terminal(process->command, COMMAND_CHARACTERS_MAX);
    if (result->processes->len > 1)
        g_string_printf(text, "process %u (%s)%s", process->pid, command,
                        callers->is_only_process ? "" : " and others");
    if (callers->is_only_process && has_several_threads(result, thread->process)) {
        g_string_append(text, text->len ? ", " : "");
        if (thread->tid == process->pid)
            g_string_append(text, "the main thread");
        else
            g_string_append_printf(text, "thread %u (%s)", thread->tid, thread->name);
        g_string_append(text, callers->is_only_thread ? "" : " and others");
    }
    return g_string_free(text, !text->len);
}

static void take_top_site(const struct result *result, enum metric metric, struct finding *finding) {
    g_autoptr(GArray) sites = top_sites(result, metric, 1);
    const struct top_site *top = (const struct top_site *)sites->data;
    *finding = (struct finding){.metric = metric};
    if (sites->len)
        *finding =
            (struct finding){FINDING_FILLS, metric, top->frame, top->value, .is_estimate = top->is_estimate};
}

/* Lost blocks are a bug for certain, where growth may be meant. But a script's reader cannot mend them. */
static bool does_loss_lead(const struct finding *loss, const struct finding *other) {
    return loss->frame && loss->frame->owner == OWNER_USER && loss->value >= LOST_BYTES_MIN &&
           (!other->frame || other->frame->kind != FRAME_SCRIPT || loss->value >= other->value);
}

/* A phase that was freed is over, where another site then took about as much and kept it. */
static bool is_successor(const struct result *result, const struct finding *kept,
                         const struct finding *other) {
    uint64_t peak = result->total[METRIC_PEAK];
    return kept->frame && kept->frame != other->frame &&
           kept->value >= other->value - other->value / MARGIN_PART &&
           kept->value + other->value > peak + peak / MARGIN_PART;
}

static void choose(const struct result *result, const struct report_options *options,
                   const struct suspect *suspect, struct finding *finding) {
    g_autofree char *reason = NULL;
    take_top_site(result, leading_metric(result, options, &reason), finding);
    if (!options->may_switch || result->fatal_error || result->has_instant) return;
    /* Where RAM has another answer than the requests, another site's growth must be in RAM too. */
    if (suspect &&
        (reason ? suspect->frame != finding->frame &&
                      MIN(suspect->growth, resident_at(result, suspect->frame)) >= finding->value / 2
                : suspect->growth >= finding->value / GROWTH_PART))
        *finding = (struct finding){FINDING_GROWS, METRIC_PEAK, suspect->frame, suspect->growth,
                                    .is_estimate = suspect->is_estimate};
    struct finding kept, loss;
    take_top_site(result, METRIC_LEAKED, &kept);
    if (is_successor(result, &kept, finding)) *finding = kept;
    take_top_site(result, METRIC_LOST, &loss);
    if (does_loss_lead(&loss, finding)) *finding = loss;
}

struct finding *finding_new(const struct result *result, const struct report_options *options) {
    char *doubt;
    GArray *suspects = leak_suspects(result, SUSPECTS_MAX, &doubt);
    const struct suspect *suspect = suspects->len ? (const struct suspect *)suspects->data : NULL;
    struct finding *finding = g_new(struct finding, 1);
    choose(result, options, suspect, finding);
    finding->suspects = suspects;
    finding->doubt = doubt;
    if (finding->kind == FINDING_GROWS && suspect) {
        finding->headline = say_grows(result, suspect);
    } else {
        finding->headline = finding->frame
                                ? say_fills(result, finding)
                                : g_strdup_printf("%s: none at any site.", metric_title(finding->metric));
        finding->growth = say_other_growth(result, suspect, doubt);
    }
    if (!finding->frame) return finding;

    finding->callers = finding->kind == FINDING_GROWS ? suspect_callers(result, finding->frame)
                                                      : site_callers(result, finding->frame, finding->metric);
    finding->where = say_where(result, finding->callers);
    g_autoptr(KeptBy) kept = kept_by_find(result, finding->frame, finding->metric, finding->value);
    if (kept && finding->metric != METRIC_LOST) finding->kept_by = kept_by_text(kept);
    return finding;
}

void finding_free(struct finding *finding) {
    g_free(finding->headline);
    g_free(finding->growth);
    g_free(finding->where);
    g_free(finding->kept_by);
    g_array_unref(finding->suspects);
    g_free(finding->doubt);
    g_clear_pointer(&finding->callers, callers_free);
    g_free(finding);
}
