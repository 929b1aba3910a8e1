#include "symbolizer/report/flame_layout.h"

#include <string.h>

enum {
    CHAIN_END_KEPT = 20, /* frames at each end of a shortened chain */
    FINEST_SHARE = 1 << 16,
};

struct layout {
    const struct label_tree *tree;
    guint max_boxes;
    uint64_t min_value;
    bool shorten_chains;
    GArray *boxes;
};

static bool add_box(struct layout *layout, struct flame_box box) {
    g_array_append_val(layout->boxes, box);
    return layout->boxes->len <= layout->max_boxes;
}

static int compare_labels(gconstpointer left, gconstpointer right, gpointer tree) {
    return strcmp(label_tree_label(tree, *(const uint32_t *)left)->text,
                  label_tree_label(tree, *(const uint32_t *)right)->text);
}

/* The number of nodes, from this one down, that pass all they have to a single child. */
static uint32_t chain_length(const struct label_tree *tree, const struct label_node *node) {
    uint32_t length = 0;
    for (; node->child_count == 1 && !node->self; length++) node = label_tree_node(tree, node->first_child);
    return length;
}

static bool place_children(struct layout *layout, const struct label_node *parent, uint32_t row,
                           uint64_t start);

/* Places a node and all under it; false once there are too many boxes. Recurses once for each row. */
static bool place(struct layout *layout, uint32_t index, uint32_t row, uint64_t start) {
    const struct label_node *node = label_tree_node(layout->tree, index);
    uint32_t chain = chain_length(layout->tree, node);
    uint32_t skipped = layout->shorten_chains && chain > 3 * CHAIN_END_KEPT ? chain - 2 * CHAIN_END_KEPT : 0;

    for (uint32_t i = 0;; i++) {
        struct flame_box box = {start, node->total, BOX_FRAME, row++, index, 0};
        if (row == FLAME_MAX_ROWS) {
            box.kind = BOX_DEEPER;
            return add_box(layout, box);
        }
        if (skipped && i == CHAIN_END_KEPT) {
            box.kind = BOX_SKIPPED;
            box.count = skipped;
            for (; i < CHAIN_END_KEPT + skipped - 1; i++)
                node = label_tree_node(layout->tree, node->first_child);
        }
        if (!add_box(layout, box)) return false;
        if (i == chain) return place_children(layout, node, row, start);
        index = node->first_child;
        node = label_tree_node(layout->tree, index);
    }
}

static bool place_children(struct layout *layout, const struct label_node *parent, uint32_t row,
                           uint64_t start) {
    if (!parent->child_count) return true;
    if (row == FLAME_MAX_ROWS - 1)
        return add_box(layout,
                       (struct flame_box){start, parent->total - parent->self, BOX_DEEPER, row, 0, 0});

    g_autoptr(GArray) wide = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct flame_box thin = {.kind = BOX_THIN, .row = row};
    for (uint32_t child = parent->first_child; child < parent->first_child + parent->child_count; child++) {
        uint64_t total = label_tree_node(layout->tree, child)->total;
        if (total >= layout->min_value) {
            g_array_append_val(wide, child);
            if (wide->len > layout->max_boxes) return false;
        } else {
            thin.value += total;
            thin.count++;
        }
    }

    g_array_sort_with_data(wide, compare_labels, (gpointer)layout->tree);
    for (guint i = 0; i < wide->len; i++) {
        uint32_t child = g_array_index(wide, uint32_t, i);
        if (!place(layout, child, row, start)) return false;
        start += label_tree_node(layout->tree, child)->total;
    }
    thin.start = start;
    return !thin.count || add_box(layout, thin);
}

static bool is_too_deep(const struct label_tree *tree) {
    /* Nodes are stored row by row, so the first child of a row's first node starts the next row. */
    uint32_t rows = 0;
    for (uint32_t first = 0; first < tree->nodes->len && rows < FLAME_MAX_ROWS; rows++)
        first = label_tree_node(tree, first)->first_child;
    return rows == FLAME_MAX_ROWS;
}

GArray *flame_layout(const struct label_tree *tree, guint max_boxes) {
    const struct label_node *root = label_tree_node(tree, 0);
    struct layout layout = {tree, max_boxes, 0, is_too_deep(tree),
                            g_array_new(FALSE, FALSE, sizeof(struct flame_box))};
    for (;;) {
        g_array_set_size(layout.boxes, 0);
        add_box(&layout, (struct flame_box){.value = root->total, .kind = BOX_ROOT});
        if (place_children(&layout, root, 1, 0) || layout.min_value == UINT64_MAX) return layout.boxes;
        uint64_t coarser = layout.min_value + layout.min_value / 2 + 1;
        layout.min_value = coarser < layout.min_value ? UINT64_MAX : MAX(coarser, root->total / FINEST_SHARE);
    }
}
