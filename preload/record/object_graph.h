/*
 * Builds the graph of a runtime's heap that common/scan.h describes, by a search in breadth. The runtime adds
 * roots, and then the references of each node that `graph_next` gives. Nodes are numbered from 1.
 */
#pragma once

#include "common/scan.h"
#include "preload/record/word_map.h"

/* Stands for a name that may be the program's data. */
#define HIDDEN_KEY "[key]"

enum { LABEL_BYTES_MAX = 200 };

struct object_graph {
    struct budget budget;
    struct mapped_array nodes, labels;
    struct mapped_array chain; /* nodes that go before their turn */
    struct word_map visited, label_of_text;
    uint32_t in_turn;
    const char *problem; /* why the runtime could not build it, as a sentence; or NULL */
};

void graph_init(struct object_graph *graph, uint64_t room);
/* Frees what only the building needed. */
void graph_settle(struct object_graph *graph);
void graph_deinit(struct object_graph *graph);

/* The same text gives the same label. It is 0 without memory. */
uint32_t graph_label_parts(struct object_graph *graph, const char *const *parts);
#define graph_label(graph, ...) graph_label_parts(graph, (const char *const[]){__VA_ARGS__, NULL})
/* A label that is shared with no other, and that `graph_hide_label` can turn into HIDDEN_KEY. */
uint32_t graph_own_label(struct object_graph *graph, const char *text);
void graph_hide_label(struct object_graph *graph, uint32_t label);

/* Whether this is the first call for an object. Objects are at least 16 bytes apart. */
bool graph_visit(struct object_graph *graph, const void *object);

/*
 * Returns the node's number, or 0 without memory. An object that a field of one of its own kind refers to is
 * a link in a chain. It gets no labels, and is searched next, so that the whole chain has one path.
 */
uint32_t graph_add(struct object_graph *graph, struct graph_node node);

/* The next node whose references are to be added, or 0. */
uint32_t graph_next(struct object_graph *graph);
/* Makes `graph_next` give every node again. */
void graph_rewind(struct object_graph *graph);

INLINE uint32_t graph_size(const struct object_graph *graph) {
    return (uint32_t)(graph->nodes.size / sizeof(struct graph_node));
}

/* It lasts until the next node is added. */
INLINE struct graph_node *graph_at(const struct object_graph *graph, uint32_t number) {
    return (struct graph_node *)graph->nodes.data + number - 1;
}
