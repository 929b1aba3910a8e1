#include "preload/record/object_graph.h"

#include "common/hash.h"
#include "common/text.h"

enum { OBJECT_BITS = 4, WORD_BITS = 6 };

/* Until the graph is settled, a link keeps its type, for the next link to compare with. */
#define IS_LINK (UINT32_C(1) << 31)

void graph_init(struct object_graph *graph, uint64_t room) {
    struct mapped_array empty = {.budget = &graph->budget};
    *graph = (struct object_graph){.budget = {room, false},
                                   .nodes = empty,
                                   .labels = empty,
                                   .chain = empty,
                                   .visited = {.slots = empty},
                                   .label_of_text = {.slots = empty}};
    mapped_array_extend(&graph->labels, 1);
}

void graph_settle(struct object_graph *graph) {
    for (uint32_t number = graph_size(graph); number; number--)
        if (graph_at(graph, number)->type & IS_LINK) graph_at(graph, number)->type = 0;
    mapped_array_deinit(&graph->chain);
    word_map_deinit(&graph->visited);
    word_map_deinit(&graph->label_of_text);
}

void graph_deinit(struct object_graph *graph) {
    mapped_array_deinit(&graph->nodes);
    mapped_array_deinit(&graph->labels);
    graph_settle(graph);
}

uint32_t graph_own_label(struct object_graph *graph, const char *text) {
    size_t length = strnlen(text, LABEL_BYTES_MAX - 1), offset = graph->labels.size;
    char *room = offset < IS_LINK - LABEL_BYTES_MAX
                     ? mapped_array_extend(&graph->labels, length + sizeof HIDDEN_KEY)
                     : NULL;
    if (room) memcpy(room, text, length);
    return room ? (uint32_t)offset : 0;
}

void graph_hide_label(struct object_graph *graph, uint32_t label) {
    char *text = (char *)graph->labels.data + label;
    if (label) memcpy(memset(text, 0, strlen(text)), HIDDEN_KEY, sizeof HIDDEN_KEY);
}

uint32_t graph_label_parts(struct object_graph *graph, const char *const *parts) {
    char buffer[LABEL_BYTES_MAX];
    struct text text = text_over(buffer, sizeof buffer);
    text_add_all(&text, parts);
    uint64_t *known = word_map_place(&graph->label_of_text, hash_bytes(buffer, text.length) | 1);
    if (known && !*known) *known = graph_own_label(graph, buffer);
    return known ? (uint32_t)*known : 0;
}

bool graph_visit(struct object_graph *graph, const void *object) {
    uint64_t place = (uint64_t)object >> OBJECT_BITS, bit = UINT64_C(1) << place % 64;
    uint64_t *bits = word_map_place(&graph->visited, (place >> WORD_BITS) + 1);
    if (!bits || (*bits & bit)) return false;
    *bits |= bit;
    return true;
}

uint32_t graph_add(struct object_graph *graph, struct graph_node node) {
    uint32_t number = graph_size(graph) + 1;
    struct graph_node *room = number < UINT32_MAX ? mapped_array_extend(&graph->nodes, sizeof node) : NULL;
    if (!room) return 0;
    if (node.parent && node.edge && node.type &&
        node.type == (graph_at(graph, node.parent)->type & ~IS_LINK)) {
        uint32_t *link = mapped_array_extend(&graph->chain, sizeof *link);
        if (link) *link = number;
        node.edge = 0;
        node.type |= IS_LINK;
    }
    *room = node;
    return number;
}

/* A link comes again in its turn, when all that it refers to has been visited. */
uint32_t graph_next(struct object_graph *graph) {
    if (graph->budget.is_spent) return 0;
    if (!graph->chain.size) return graph->in_turn < graph_size(graph) ? ++graph->in_turn : 0;
    graph->chain.size -= sizeof(uint32_t);
    return *(uint32_t *)(graph->chain.data + graph->chain.size);
}

void graph_rewind(struct object_graph *graph) { graph->in_turn = 0; }
