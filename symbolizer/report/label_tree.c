#include "symbolizer/report/label_tree.h"

#include "base/escape.h"
#include "symbolizer/report/display.h"

/* A node of the result. Lists end with 0, since the root is in none. */
struct call {
    uint64_t self;
    uint32_t first_child;
    uint32_t next; /* its next sibling until it is merged; then the next call under the same label node */
};

struct builder {
    const struct result *result;
    struct label_tree *tree;
    struct call *calls;
    uint32_t *label_of_frame; /* plus one; 0 until it is needed */
    GHashTable *label_of_text;
    GArray *newest_node; /* for each label: this finds an equal sibling without a search */
    GArray *first_call;  /* for each label node */
};

static struct label_node *node_at(struct label_tree *tree, uint32_t node) {
    return &g_array_index(tree->nodes, struct label_node, node);
}

/* Labels are compared once escaped, so that no two lines of folded output read the same. */
static uint32_t intern_label(struct builder *builder, const struct frame *frame) {
    g_autofree char *text = escape_folded(frame->label);
    gpointer known;
    if (g_hash_table_lookup_extended(builder->label_of_text, text, NULL, &known))
        return GPOINTER_TO_UINT(known);

    uint32_t index = builder->tree->labels->len;
    struct label label = {g_string_chunk_insert(builder->tree->strings, text), frame};
    g_array_append_val(builder->tree->labels, label);
    g_array_set_size(builder->newest_node, index + 1);
    g_hash_table_insert(builder->label_of_text, (gpointer)label.text, GUINT_TO_POINTER(index));
    return index;
}

static uint32_t label_of_call(struct builder *builder, uint32_t call) {
    const struct result *result = builder->result;
    if (call == result->nodes->len) return intern_label(builder, &no_stack_frame);
    uint32_t frame = g_array_index(result->nodes, struct call_node, call).frame;
    if (!builder->label_of_frame[frame])
        builder->label_of_frame[frame] =
            1 + intern_label(builder, &g_array_index(result->frames, struct frame, frame));
    return builder->label_of_frame[frame] - 1;
}

/* The calls that lead to a value, linked from parent to child. One more, at the end, is `[no stack]`. */
static struct call *link_calls(const struct result *result, enum metric metric) {
    uint32_t stackless = result->nodes->len;
    struct call *calls = g_new0(struct call, (size_t)stackless + 1);
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        calls[site->node ? site->node : stackless].self += site->value[metric];
    }
    for (uint32_t i = stackless; i > 0; i--) {
        if (!calls[i].self && !calls[i].first_child) continue;
        uint32_t parent = i == stackless ? 0 : g_array_index(result->nodes, struct call_node, i).parent;
        calls[i].next = calls[parent].first_child;
        calls[parent].first_child = i;
    }
    return calls;
}

static void merge_call(struct builder *builder, uint32_t call, uint32_t first_sibling) {
    struct label_tree *tree = builder->tree;
    uint32_t label = label_of_call(builder, call);
    uint32_t *node = &g_array_index(builder->newest_node, uint32_t, label);
    if (*node < first_sibling) {
        *node = tree->nodes->len;
        g_array_append_val(tree->nodes, (struct label_node){.label = label});
        g_array_set_size(builder->first_call, tree->nodes->len);
    }
    node_at(tree, *node)->self += builder->calls[call].self;
    uint32_t *first_call = &g_array_index(builder->first_call, uint32_t, *node);
    builder->calls[call].next = *first_call;
    *first_call = call;
}

static void add_children(struct builder *builder, uint32_t node) {
    uint32_t first_child = builder->tree->nodes->len;
    uint32_t call = g_array_index(builder->first_call, uint32_t, node);
    do {
        for (uint32_t child = builder->calls[call].first_child, next; child; child = next) {
            next = builder->calls[child].next;
            merge_call(builder, child, first_child);
        }
    } while ((call = builder->calls[call].next));
    node_at(builder->tree, node)->first_child = first_child;
    node_at(builder->tree, node)->child_count = builder->tree->nodes->len - first_child;
}

static void sum_totals(struct label_tree *tree) {
    for (uint32_t i = tree->nodes->len; i-- > 0;) {
        struct label_node *node = node_at(tree, i);
        node->total = node->self;
        for (uint32_t child = 0; child < node->child_count; child++)
            node->total += node_at(tree, node->first_child + child)->total;
    }
}

struct label_tree *label_tree_new(const struct result *result, enum metric metric) {
    struct label_tree *tree = g_new(struct label_tree, 1);
    tree->nodes = g_array_new(FALSE, TRUE, sizeof(struct label_node));
    tree->labels = g_array_new(FALSE, FALSE, sizeof(struct label));
    tree->strings = g_string_chunk_new(1 << 16);

    g_autofree struct call *calls = link_calls(result, metric);
    g_autofree uint32_t *label_of_frame = g_new0(uint32_t, result->frames->len);
    g_autoptr(GHashTable) label_of_text = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) newest_node = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_autoptr(GArray) first_call = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    struct builder builder = {result, tree, calls, label_of_frame, label_of_text, newest_node, first_call};

    g_array_set_size(tree->nodes, 1);
    g_array_set_size(first_call, 1);
    for (uint32_t node = 0; node < tree->nodes->len; node++) add_children(&builder, node);
    sum_totals(tree);
    return tree;
}

void label_tree_free(struct label_tree *tree) {
    g_array_unref(tree->nodes);
    g_array_unref(tree->labels);
    g_string_chunk_free(tree->strings);
    g_free(tree);
}
