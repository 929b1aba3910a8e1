#include "symbolizer/analysis/windows.h"

#include "base/order.h"

DEFINE_ORDER(by_start, struct window, from)

GArray *windows_find(const struct profile *profile, const char *region, struct window bounds) {
    GArray *windows = g_array_new(FALSE, FALSE, sizeof(struct window));
    if (!region) return g_array_append_val(windows, bounds);
    for (guint i = 0; i < profile->regions->len; i++) {
        const struct profile_region *turn = &g_array_index(profile->regions, struct profile_region, i);
        struct window window = {MAX(turn->begin, bounds.from), MIN(turn->end, bounds.to)};
        if (!strcmp(turn->name, region) && window.from <= window.to) g_array_append_val(windows, window);
    }
    g_array_sort(windows, by_start);
    struct window *all = (struct window *)windows->data;
    guint kept = 0;
    for (guint i = 0; i < windows->len; i++) {
        if (kept && all[i].from <= all[kept - 1].to)
            all[kept - 1].to = MAX(all[kept - 1].to, all[i].to);
        else
            all[kept++] = all[i];
    }
    return g_array_set_size(windows, kept);
}

bool *region_processes(const struct profile *profile, const char *region) {
    bool *inside = g_new0(bool, profile->processes->len + 1);
    for (guint i = 0; i < profile->regions->len; i++) {
        const struct profile_region *turn = &g_array_index(profile->regions, struct profile_region, i);
        if (!strcmp(turn->name, region)) inside[turn->process->index] = true;
    }
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        inside[i] |= g_hash_table_contains(pids, GUINT_TO_POINTER(process->parent_pid)) ||
                     (process->forked_from && inside[process->forked_from->index]);
        if (inside[i]) g_hash_table_add(pids, GUINT_TO_POINTER(process->pid));
    }
    return inside;
}
