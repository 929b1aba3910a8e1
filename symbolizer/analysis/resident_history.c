#include "symbolizer/analysis/resident_history.h"

#include "base/order.h"
#include "symbolizer/analysis/page_samples.h"

DEFINE_ORDER(by_time, struct resident_change, ns)

static enum page_sort sort_of(uint32_t kind) {
    switch (page_class_of(kind)) {
    case CLASS_BREAK:
    case CLASS_ARENA:
        return SORT_MALLOC;
    case CLASS_STACK:
        return SORT_STACKS;
    case CLASS_CODE:
        return SORT_CODE;
    case CLASS_FILE:
        return SORT_FILES;
    default:
        return SORT_ANONYMOUS;
    }
}

static void count_range(uint32_t kind, uint64_t change, void *context) {
    ((struct resident_change *)context)->bytes[sort_of(kind)] += change;
}

static struct resident_change change_at(const struct profile *profile, uint32_t pid, uint64_t ticks) {
    return (struct resident_change){.ns = profile_ns_since_start(profile, ticks), .pid = pid};
}

static void add_process(GArray *all, const struct profile *profile, const struct profile_process *process) {
    g_autoptr(GTree) ranges = page_ranges_new();
    struct resident_change end = change_at(profile, process->pid, process->ended_at);
    for (guint i = 0; i < process->page_changes->len; i++) {
        const struct page_changes *changes = &g_array_index(process->page_changes, struct page_changes, i);
        if (!page_samples_cover(process, changes->ticks)) break;
        struct resident_change change = change_at(profile, process->pid, changes->ticks);
        page_samples_apply(ranges, process, i, count_range, &change);
        for (int sort = 0; sort < PAGE_SORT_COUNT; sort++) end.bytes[sort] -= change.bytes[sort];
        g_array_append_val(all, change);
    }
    end.ns++;
    if (process->page_changes->len && !page_samples_cover(process, UINT64_MAX)) g_array_append_val(all, end);
}

void resident_history_read(struct history *history, const struct profile *profile, uint32_t pid) {
    history->resident_changes = g_array_new(FALSE, FALSE, sizeof(struct resident_change));
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        if (!pid || process->pid == pid) add_process(history->resident_changes, profile, process);
    }
    g_array_sort(history->resident_changes, by_time);
}

static uint64_t total_of(const uint64_t bytes[PAGE_SORT_COUNT]) {
    uint64_t total = 0;
    for (int sort = 0; sort < PAGE_SORT_COUNT; sort++) total += bytes[sort];
    return total;
}

bool resident_history_steps(const struct history *history, uint32_t pid,
                            uint64_t out[HISTORY_STEPS][PAGE_SORT_COUNT]) {
    if (!history->resident_changes) return false;
    const struct resident_change *all = (const struct resident_change *)history->resident_changes->data;
    guint count = history->resident_changes->len, next = 0;
    uint64_t now[PAGE_SORT_COUNT] = {0};
    bool has_any = false;
    for (uint64_t step = 0; step < HISTORY_STEPS; step++) {
        memcpy(out[step], now, sizeof now);
        for (; next < count && all[next].ns < history->start_ns + (step + 1) * history->step_ns; next++) {
            for (int sort = 0; (!pid || all[next].pid == pid) && sort < PAGE_SORT_COUNT; sort++)
                now[sort] += all[next].bytes[sort];
            /* One sample can come in several pieces. */
            if (next + 1 < count && all[next + 1].ns == all[next].ns) continue;
            if (all[next].ns < history->start_ns || total_of(now) > total_of(out[step]))
                memcpy(out[step], now, sizeof now);
        }
        has_any |= total_of(out[step]) > 0;
    }
    return has_any;
}
