#include "runner/results/summarise.h"

#include <inttypes.h>

#include "base/error.h"

static struct benchmark *benchmark_from_summary(const char *name, const struct run_summary *summary,
                                                const GPtrArray *to_say, GPtrArray *warnings) {
    struct benchmark *benchmark = benchmark_new(name);
    if (summary->events_lost)
        benchmark->error = g_strdup_printf("%" PRIu64 " events were lost", summary->events_lost);
    for (guint i = 0; i < to_say->len; i++) warn(warnings, "%s: %s", name, (char *)to_say->pdata[i]);
    for (guint i = 0; i < summary->omissions->len; i++)
        warn(benchmark->warnings, "%s", (char *)summary->omissions->pdata[i]);
    benchmark->rounds = 1;
    benchmark->lacks[FIGURE_RESIDENT] = !summary->has_resident;
    benchmark->lacks[FIGURE_LOST] = !summary->has_lost;
    benchmark->why_no_lost = g_strdup(summary->why_no_lost);
    benchmark->hides_blocks = summary->hides_blocks;
    g_array_unref(benchmark->lines);
    benchmark->lines = g_array_ref(summary->lines);
    benchmark->has_objects = summary->has_objects;
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        benchmark->value[figure] = benchmark->least[figure] = benchmark->most[figure] =
            summary->total[figure];
    for (guint i = 0; i < summary->runtimes->len; i++)
        benchmark_add_condition(benchmark, summary->runtimes->pdata[i]);
    g_autofree char *sampling =
        g_strdup_printf("estimated from one sample in %" PRIu64 " bytes", summary->sample_bytes);
    if (summary->sample_bytes) benchmark_add_condition(benchmark, sampling);
    g_ptr_array_unref(benchmark->paths);
    benchmark->paths = g_ptr_array_ref(summary->paths);
    return benchmark;
}

struct benchmark *benchmark_from_run(const char *name, struct recorded_run *run, const char *region,
                                     enum summary_kind kind, GPtrArray *warnings) {
    g_autoptr(GError) error = NULL;
    g_autoptr(RunSummary) summary = run_summary_new(run, region, kind, &error);
    /* The omissions are among the warnings. */
    if (summary)
        return benchmark_from_summary(name, summary, region ? summary->omissions : summary->warnings,
                                      warnings);
    struct benchmark *benchmark = benchmark_new(name);
    benchmark->error = g_strdup(error->message);
    return benchmark;
}

struct benchmark *benchmark_from_moment(const char *name, struct recorded_run *run, const char *moment,
                                        GPtrArray *warnings, GError **error) {
    g_autoptr(RunSummary) summary = run_summary_at(run, moment, error);
    if (!summary) return NULL;
    struct benchmark *benchmark = benchmark_from_summary(name, summary, summary->warnings, warnings);
    benchmark->is_moment = true;
    benchmark->moment_ns = summary->moment_ns;
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        benchmark->lacks[figure] |= !moment_has_figure(figure);
    return benchmark;
}
