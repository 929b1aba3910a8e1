#include "symbolizer/report/next_steps.h"

#include "base/escape.h"
#include "symbolizer/report/resident_notes.h"

enum { TEMPORARY_MIN = 100000, TEMPORARY_PART = 4 };

static void step_deinit(void *step) { g_free(((struct next_step *)step)->command); }

static void add(GArray *steps, const char *purpose, char *command) {
    g_array_append_vals(steps, &(struct next_step){purpose, command}, 1);
}

static char *symbolize_with(const struct report_options *options, const char *more) {
    g_autofree char *profile = escape_shell(options->profile ? options->profile : "profile");
    return g_strdup_printf("memtrack-symbolize %s%s%s %s", profile, options->filters ? " " : "",
                           options->filters ? options->filters : "", more);
}

/* The recorded command line has lost its quotes, so it is offered only where none could have been needed. */
static char *record_with(const struct result *result, const char *flag) {
    enum { COMMAND_BYTES_MAX = 45 };
    g_autofree char *joined = g_strdelimit(g_strdup(result->command ? result->command : ""), " =", '-');
    g_autofree char *quoted = escape_shell(joined);
    bool is_plain = !strcmp(joined, quoted) && strlen(joined) <= COMMAND_BYTES_MAX;
    return g_strdup_printf("memtrack run %s -- %s", flag, is_plain ? result->command : "COMMAND");
}

static void add_closer_look(GArray *steps, const struct result *result, const struct report_options *options,
                            const struct finding *finding) {
    const uint64_t *total = result->total;
    bool is_live = finding->metric == METRIC_PEAK || finding->metric == METRIC_LEAKED;
    if (resident_outlasts_blocks(result) && finding->metric != METRIC_RESIDENT)
        add(steps, "To see what stays in RAM after it was freed:",
            symbolize_with(options, "--metric resident --at end"));
    else if (finding->kind == FINDING_GROWS && !result->retention.is_scanned && !result->is_attached)
        add(steps, "To see what keeps it alive:", record_with(result, "--retainers"));
    else if (finding->metric != METRIC_LOST && total[METRIC_LOST] >= LOST_BYTES_MIN && options->may_switch)
        add(steps, "To list the blocks that nothing points to:", symbolize_with(options, "--metric lost"));
    else if (is_live && finding->kind == FINDING_FILLS && total[METRIC_TEMPORARY] >= TEMPORARY_MIN &&
             total[METRIC_TEMPORARY] >= total[METRIC_ALLOCATIONS] / TEMPORARY_PART)
        add(steps,
            "To see what is allocated and freed at once:", symbolize_with(options, "--metric temporary"));
}

GArray *next_steps(const struct result *result, const struct report_options *options,
                   const struct finding *finding) {
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(struct next_step));
    g_array_set_clear_func(steps, step_deinit);
    add_closer_look(steps, result, options, finding);
    g_autofree char *page = options->page ? escape_shell(options->page) : NULL;
    add(steps,
        page ? "To see the stacks, the source and the history (flamegraph.svg is beside it):"
             : "To see the stacks, the source and the history:",
        page ? g_strconcat("xdg-open ", page, NULL) : symbolize_with(options, "-o report.html"));
    return steps;
}
