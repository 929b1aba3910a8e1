#include "symbolizer/scan/graphs.h"

#include "base/wide_keys.h"
#include "symbolizer/analysis/retention.h"

enum { TAG_MASK = 7 };

struct joining {
    struct reach *reach;
    const struct captured_graph *graph;
    uint32_t *steps; /* by a node's number; 0 until one is needed */
    GArray *line;
};

static uint32_t step_of(struct joining *joining, uint32_t number) {
    const struct captured_graph *graph = joining->graph;
    struct forest_writer *forest = joining->reach->forest;
    for (uint32_t above = number; above && !joining->steps[above]; above = graph->nodes[above - 1].parent)
        g_array_append_val(joining->line, above);
    for (guint i = joining->line->len; i-- > 0;) {
        uint32_t each = g_array_index(joining->line, uint32_t, i);
        const struct graph_node *node = &graph->nodes[each - 1];
        joining->steps[each] =
            forest_add(forest, (struct scan_step){STEP_PLAIN, joining->steps[node->parent],
                                                  forest_label(forest, graph->labels + node->edge),
                                                  forest_label(forest, graph->labels + node->type), 0});
    }
    g_array_set_size(joining->line, 0);
    return joining->steps[number];
}

static void offer(struct joining *joining, uint64_t word, uint32_t number) {
    if (reach_wants_part(joining->reach, word))
        reach_take_part(joining->reach, word, step_of(joining, number));
}

static void add_sampled(struct reach *reach, uint64_t handle, uint32_t owner) {
    forest_add(reach->forest, (struct scan_step){STEP_OBJECT, owner, 0, 0, handle});
}

/* Each object takes the block that it lies in before any takes one that it points to. */
static void join(struct reach *reach, const struct captured_graph *graph, GHashTable *handles) {
    g_autofree uint32_t *steps = g_new0(uint32_t, (size_t)graph->node_count + 1);
    g_autoptr(GArray) line = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct joining joining = {reach, graph, steps, line};
    for (uint32_t i = 0; i < graph->node_count; i++) {
        void *handle;
        if (g_hash_table_steal_extended(handles, (void *)graph->nodes[i].address, NULL, &handle))
            add_sampled(reach, (uint64_t)handle, step_of(&joining, i + 1));
        offer(&joining, graph->nodes[i].address, i + 1);
    }
    const struct pointers *pointers = &reach->capture->pointers;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const struct graph_node *node = &graph->nodes[i];
        if (!node->bytes) continue;
        for (uint32_t at = pointers_below(pointers, node->address),
                      end = pointers_below(pointers, node->address + node->bytes);
             at < end; at++)
            offer(&joining, pointers_value(pointers, at), i + 1);
    }
}

void graphs_join(struct reach *reach) {
    /* From an object's address to its handle. */
    g_autoptr(GHashTable) handles = wide_key_table_new();
    for (guint i = 0; i < reach->heap->handles->len; i++) {
        uint64_t handle = g_array_index(reach->heap->handles, struct span, i).key;
        uint64_t object = pointers_word(&reach->capture->pointers, handle) & ~(uint64_t)TAG_MASK;
        if (object)
            g_hash_table_insert(handles, (void *)object, (void *)handle);
        else
            add_sampled(reach, handle, reach_root(reach, NO_REFERENCE));
    }
    for (guint i = 0; i < reach->capture->graphs->len; i++)
        join(reach, &g_array_index(reach->capture->graphs, struct captured_graph, i), handles);
    GHashTableIter each;
    g_hash_table_iter_init(&each, handles);
    for (void *handle; g_hash_table_iter_next(&each, NULL, &handle);)
        add_sampled(reach, (uint64_t)handle, reach_root(reach, NO_REFERENCE));
}
