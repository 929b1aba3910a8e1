#include "symbolizer/analysis/remainders.h"

struct site *remainders_add(struct result *result, struct namer *namer, const char *label, uint32_t thread) {
    struct call_node node = {0, namer_marker(namer, label)};
    g_array_index(result->frames, struct frame, node.frame).is_remainder = true;
    struct site site = {
        .node = g_array_append_val(result->nodes, node)->len - 1, .thread = thread, .memory = MEMORY_MAPPED};
    g_array_append_val(result->sites, site);
    if (result->history) g_array_set_size(result->history->details, result->sites->len);
    return &g_array_index(result->sites, struct site, result->sites->len - 1);
}

void remainders_add_resident(struct result *result, struct namer *namer) {
    if (!result->resident.remainders->len) return;
    /* A remainder belongs to no thread of its process. */
    g_autofree uint32_t *threads = g_new0(uint32_t, result->processes->len);
    for (guint i = 0; i < result->resident.remainders->len; i++) {
        const struct page_remainder *remainder =
            &g_array_index(result->resident.remainders, struct page_remainder, i);
        struct result_thread thread = {remainder->process, 0, "[no thread]"};
        if (!threads[remainder->process])
            threads[remainder->process] = g_array_append_val(result->threads, thread)->len;
        remainders_add(result, namer, remainder->label, threads[remainder->process] - 1)
            ->value[METRIC_RESIDENT] = remainder->bytes;
    }
}
