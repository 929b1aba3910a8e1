#include "symbolizer/analysis/result.h"

struct result *result_new(void) {
    struct result *result = g_new0(struct result, 1);
    result->run_id = result->command = "";
    result->frames = g_array_new(FALSE, TRUE, sizeof(struct frame));
    result->nodes = g_array_new(FALSE, TRUE, sizeof(struct call_node));
    result->sites = g_array_new(FALSE, TRUE, sizeof(struct site));
    result->threads = g_array_new(FALSE, TRUE, sizeof(struct result_thread));
    result->processes = g_array_new(FALSE, TRUE, sizeof(struct result_process));
    result->bare_modules = g_array_new(FALSE, TRUE, sizeof(struct bare_module));
    result->resident.remainders = g_array_new(FALSE, FALSE, sizeof(struct page_remainder));
    result->retention.steps = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct path_step)), 1);
    result->retention.holdings = g_array_new(FALSE, FALSE, sizeof(struct holding));
    result->warnings = g_ptr_array_new_with_free_func(g_free);
    result->omissions = g_ptr_array_new_with_free_func(g_free);
    result->strings = g_string_chunk_new(1 << 16);
    g_array_set_size(result->nodes, 1);
    return result;
}

void history_free(struct history *history) {
    if (!history) return;
    g_array_unref(history->details);
    g_array_unref(history->cohorts);
    g_array_unref(history->regions);
    g_clear_pointer(&history->own_peaks, g_array_unref);
    g_clear_pointer(&history->resident_changes, g_array_unref);
    g_clear_pointer(&history->tear_downs, g_hash_table_unref);
    g_free(history);
}

void result_free(struct result *result) {
    if (!result) return;
    history_free(result->history);
    g_array_unref(result->frames);
    g_array_unref(result->nodes);
    g_free(result->blames);
    g_array_unref(result->sites);
    g_array_unref(result->threads);
    g_array_unref(result->processes);
    g_array_unref(result->bare_modules);
    g_array_unref(result->resident.remainders);
    g_array_unref(result->retention.steps);
    g_array_unref(result->retention.holdings);
    g_ptr_array_unref(result->warnings);
    g_ptr_array_unref(result->omissions);
    g_string_chunk_free(result->strings);
    g_free(result);
}
