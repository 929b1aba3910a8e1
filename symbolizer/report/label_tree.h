/*
 * The call tree of one metric, for reports that show only labels: siblings with equal labels are merged, and
 * what has no value is left out. Sites without a stack go to a `[no stack]` child of the root. The tree
 * borrows frames from the result.
 */
#pragma once

#include "symbolizer/analysis/result.h"

struct label {
    const char *text;          /* escaped as in folded output */
    const struct frame *frame; /* one of the frames with this label */
};

/* Nodes are stored row by row. Siblings are adjacent and unsorted; a leaf has the `first_child` it would get.
 */
struct label_node {
    uint64_t self, total;
    uint32_t label; /* the root, node 0, has none */
    uint32_t first_child, child_count;
};

struct label_tree {
    GArray *nodes;  /* struct label_node */
    GArray *labels; /* struct label */
    GStringChunk *strings;
};

struct label_tree *label_tree_new(const struct result *result, enum metric metric);
void label_tree_free(struct label_tree *tree);

typedef struct label_tree LabelTree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LabelTree, label_tree_free)

static inline const struct label_node *label_tree_node(const struct label_tree *tree, uint32_t node) {
    return &g_array_index(tree->nodes, struct label_node, node);
}

static inline const struct label *label_tree_label(const struct label_tree *tree, uint32_t node) {
    return &g_array_index(tree->labels, struct label, label_tree_node(tree, node)->label);
}
