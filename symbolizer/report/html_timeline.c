#include "symbolizer/report/html_timeline.h"

#include "base/wide_keys.h"
#include "symbolizer/analysis/resident_history.h"
#include "symbolizer/report/html_frames.h"

static const struct result_process *process_at(const struct result *result, uint32_t index) {
    return &g_array_index(result->processes, struct result_process, index);
}

static void *key_of(uint32_t pid, uint32_t tid) { return (void *)((uint64_t)pid << 32 | tid); }

/* `listed` gets the pid and the tid of each, and the pid alone. */
static json_t *threads_json(const struct result *result, const GArray *threads, GHashTable *listed) {
    json_t *array = json_array();
    for (guint i = 0; i < threads->len; i++) {
        const struct digest_thread *kept = &g_array_index(threads, struct digest_thread, i);
        struct result_thread thread = {.name = "[merged]"};
        if (kept->thread != DIGEST_MERGED)
            thread = g_array_index(result->threads, struct result_thread, kept->thread);
        uint32_t pid = kept->process == DIGEST_MERGED ? 0 : process_at(result, kept->process)->pid;
        g_hash_table_add(listed, key_of(pid, thread.tid));
        g_hash_table_add(listed, key_of(pid, 0));
        json_array_append_new(array, json_pack("{sosososo}", "name", line_json(thread.name, PAGE_NAME_MAX),
                                               "image", count_json(kept->process), "pid", count_json(pid),
                                               "tid", count_json(thread.tid)));
    }
    return array;
}

/* For each family, whether a forked process has resident pages, on which its parent's blocks can lie. */
static bool *find_sharing_families(const struct result *result) {
    bool *shares = g_new0(bool, (size_t)result->processes->len + 1);
    for (guint i = 0; i < result->processes->len; i++) {
        const struct result_process *process = process_at(result, i);
        if (process->family != i && process->total[METRIC_RESIDENT]) shares[process->family] = true;
    }
    return shares;
}

/* As `--pid` does, this takes the images of one pid together. The last one names it. */
static json_t *process_json(const struct result *result, uint32_t pid, uint32_t image, const bool *sharing) {
    const struct result_process *last = process_at(result, image);
    uint64_t resident = 0;
    bool shares_pages = false;
    for (guint i = 0; i < result->processes->len; i++) {
        if (process_at(result, i)->pid != pid) continue;
        last = process_at(result, i);
        resident += last->total[METRIC_RESIDENT];
        shares_pages |= sharing[last->family];
    }
    return json_pack("{sosososososb}", "pid", count_json(pid), "parent", count_json(last->parent_pid),
                     "image", count_json(image), "command", line_json(last->command, PAGE_NAME_MAX),
                     "resident", count_json(resident), "sharesPages", shares_pages);
}

static void add_processes(json_t *root, const struct result *result, const GArray *threads) {
    g_autofree bool *sharing = find_sharing_families(result);
    g_autofree bool *is_kept = g_new0(bool, (size_t)result->processes->len + 1);
    for (guint i = 0; i < threads->len; i++) {
        uint32_t image = g_array_index(threads, struct digest_thread, i).process;
        if (image != DIGEST_MERGED) is_kept[image] = true;
    }
    g_autoptr(GHashTable) all = g_hash_table_new(NULL, NULL), listed = g_hash_table_new(NULL, NULL);
    json_t *array = json_array();
    for (guint i = 0; i < result->processes->len; i++) {
        uint32_t pid = process_at(result, i)->pid;
        g_hash_table_add(all, GUINT_TO_POINTER(pid));
        if (pid && is_kept[i] && g_hash_table_add(listed, GUINT_TO_POINTER(pid)))
            json_array_append_new(array, process_json(result, pid, i, sharing));
    }
    json_object_set_new(root, "unlistedProcesses",
                        count_json(g_hash_table_size(all) - g_hash_table_size(listed)));
    json_object_set_new(root, "processes", array);
}

static void add_resident_steps(json_t *by_pid, const struct history *history, uint32_t pid) {
    uint64_t steps[HISTORY_STEPS][PAGE_SORT_COUNT];
    if (!resident_history_steps(history, pid, steps)) return;
    json_t *array = json_array();
    for (int i = 0; i < HISTORY_STEPS; i++)
        json_array_append_new(array, append_numbers(json_array(), steps[i], PAGE_SORT_COUNT));
    g_autofree char *key = g_strdup_printf("%u", pid);
    json_object_set_new(by_pid, key, array);
}

static json_t *resident_steps_json(const struct history *history, const json_t *processes) {
    json_t *by_pid = json_object();
    add_resident_steps(by_pid, history, 0);
    for (size_t i = 0, count = json_array_size(processes); count > 1 && i < count; i++)
        add_resident_steps(
            by_pid, history,
            (uint32_t)json_integer_value(json_object_get(json_array_get(processes, i), "pid")));
    return by_pid;
}

static json_t *peak_steps_json(const GArray *own_peaks, GHashTable *listed) {
    if (!own_peaks) return json_null();
    json_t *object = json_object();
    for (guint i = 0; i < own_peaks->len; i++) {
        const struct peak_steps *steps = &g_array_index(own_peaks, struct peak_steps, i);
        if (steps->pid && !g_hash_table_contains(listed, key_of(steps->pid, steps->tid))) continue;
        g_autofree char *key = g_strdup_printf("%u/%u", steps->pid, steps->tid);
        json_object_set_new(object, key,
                            APPEND(json_array(), steps->all, steps->of[MEMORY_HEAP], steps->of[MEMORY_MAPPED],
                                   steps->of[MEMORY_OBJECTS]));
    }
    return object;
}

static json_t *history_json(const struct history *history, const json_t *processes, GHashTable *listed) {
    if (!history) return json_null();
    json_t *moments = json_array(), *regions = json_array();
    for (int i = 0; i < HISTORY_STEPS; i++) {
        const struct moment *moment = &history->moments[i];
        json_array_append_new(
            moments, APPEND(append_numbers(json_array(), moment->live, MEMORY_KIND_COUNT), moment->rss));
    }
    for (guint i = 0; i < history->regions->len; i++) {
        const struct marked_region *region = &g_array_index(history->regions, struct marked_region, i);
        json_array_append_new(regions,
                              json_pack("{sososo}", "name", line_json(region->name, PAGE_NAME_MAX), "from",
                                        count_json(region->from_ns), "to", count_json(region->to_ns)));
    }
    return json_pack("{sososososososo}", "start", count_json(history->start_ns), "step",
                     count_json(history->step_ns), "peak", count_json(history->peak_ns), "moments", moments,
                     "regions", regions, "resident", resident_steps_json(history, processes), "peakSteps",
                     peak_steps_json(history->own_peaks, listed));
}

void html_add_timeline(json_t *root, const struct result *result, const struct digest *digest) {
    g_autoptr(GHashTable) listed = wide_key_table_new();
    json_object_set_new(root, "threads", threads_json(result, digest->threads, listed));
    add_processes(root, result, digest->threads);
    json_object_set_new(root, "history",
                        history_json(result->history, json_object_get(root, "processes"), listed));
}
