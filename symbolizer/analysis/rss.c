#include "symbolizer/analysis/rss.h"

#include "base/order.h"

DEFINE_ORDER(by_time, struct rss_sample, ticks)

static void add_changes(GArray *changes, const struct profile_process *process) {
    struct rss_sample last = {0};
    for (guint i = 0; i < process->rss->len; i++) {
        struct rss_sample sample = g_array_index(process->rss, struct rss_sample, i);
        struct rss_sample change = {sample.ticks, sample.bytes - last.bytes};
        g_array_append_val(changes, change);
        last = sample;
    }
    struct rss_sample end = {MAX(process->ended_at, last.ticks + 1), -last.bytes};
    if (last.bytes && process->end != END_RUNNING) g_array_append_val(changes, end);
}

GArray *rss_over_time(const struct profile *profile, uint32_t pid) {
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(struct rss_sample));
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        if (!pid || process->pid == pid) add_changes(samples, process);
    }
    g_array_sort(samples, by_time);
    for (guint i = 1; i < samples->len; i++)
        g_array_index(samples, struct rss_sample, i).bytes +=
            g_array_index(samples, struct rss_sample, i - 1).bytes;
    return samples;
}

uint64_t rss_peak(const struct profile *profile, uint32_t pid, uint64_t from_ticks, uint64_t to_ticks) {
    g_autoptr(GArray) samples = rss_over_time(profile, pid);
    uint64_t peak = 0;
    for (guint i = 0; i < samples->len; i++) {
        const struct rss_sample *sample = &g_array_index(samples, struct rss_sample, i);
        if (sample->ticks <= to_ticks)
            peak = sample->ticks <= from_ticks ? sample->bytes : MAX(peak, sample->bytes);
    }
    return peak;
}
