#include "base/capture.h"

#include "base/figures.h"

static void clear_graph(void *data) {
    struct captured_graph *graph = data;
    g_free(graph->nodes);
    g_free(graph->labels);
}

void capture_init(struct capture *capture) {
    *capture = (struct capture){.threads = g_array_new(FALSE, TRUE, sizeof(struct captured_thread)),
                                .graphs = g_array_new(FALSE, FALSE, sizeof(struct captured_graph)),
                                .notes = g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(capture->graphs, clear_graph);
    pointers_init(&capture->pointers);
}

void capture_deinit(struct capture *capture) {
    g_free(capture->maps);
    g_clear_pointer(&capture->areas, g_array_unref);
    pointers_deinit(&capture->pointers);
    g_array_unref(capture->threads);
    g_array_unref(capture->graphs);
    g_free(capture->why_skipped);
    g_ptr_array_unref(capture->notes);
}

bool capture_skip(struct capture *capture, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!capture->why_skipped) capture->why_skipped = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

bool capture_has_room(struct capture *capture, uint64_t more) {
    uint64_t used = pointers_bytes(&capture->pointers);
    for (guint i = 0; i < capture->graphs->len; i++)
        used +=
            g_array_index(capture->graphs, struct captured_graph, i).node_count * sizeof(struct graph_node);
    return used + more <= capture->room ||
           capture_skip(capture,
                        "it is near its memory limit, and the scan needs more than the %s that it may use",
                        display_bytes(capture->room).text);
}
