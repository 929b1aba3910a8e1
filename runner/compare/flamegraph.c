/* The differential flamegraph, as nested boxes that need no script. */
#include <math.h>

#include "base/escape.h"
#include "base/figures.h"
#include "runner/compare/formats.h"

enum { NAME_CHARACTERS = 300, THINNEST_PART = 2000 };

struct node {
    uint64_t base, head;
    GTree *callees; /* by name */
};

static void node_free(void *data) {
    g_tree_unref(((struct node *)data)->callees);
    g_free(data);
}

static int by_name(const void *a, const void *b, void *unused) {
    (void)unused;
    return strcmp(a, b);
}

static struct node *node_new(void) {
    struct node *node = g_new0(struct node, 1);
    node->callees = g_tree_new_full(by_name, NULL, NULL, node_free);
    return node;
}

static void add_paths(struct node *root, const GPtrArray *paths, enum gated_figure figure, bool is_head) {
    for (guint i = 0; i < paths->len; i++) {
        const struct call_path *path = paths->pdata[i];
        struct node *node = root;
        for (char **frame = path->frames;; frame++) {
            *(is_head ? &node->head : &node->base) += path->value[figure];
            if (!*frame) break;
            struct node *callee = g_tree_lookup(node->callees, *frame);
            if (!callee) g_tree_insert(node->callees, *frame, callee = node_new());
            node = callee;
        }
    }
}

static void write_node(const struct node *node, const char *name, uint64_t caller, uint64_t whole,
                       enum gated_figure figure, FILE *out) {
    bool grew = node->head >= node->base;
    uint64_t change = grew ? node->head - node->base : node->base - node->head;
    double strength = sqrt((double)change / (double)MAX(node->head, node->base));
    g_autofree char *safe = escape_xml(name, NAME_CHARACTERS);
    fprintf(out,
            "<div class=\"node\" style=\"width:%.3f%%\"><div class=\"frame\" "
            "style=\"background:hsl(%d,%.0f%%,%.0f%%)\" title=\"%s: %s, was %s\">%s",
            100.0 * (double)node->head / (double)caller, grew ? 12 : 205, 90 * strength, 88 - 26 * strength,
            safe, display_figure(figure, node->head).text, display_figure(figure, node->base).text, safe);
    if (change) fprintf(out, " %c%s", grew ? '+' : '-', display_figure(figure, change).text);
    fputs("</div><div class=\"callees\">", out);
    for (GTreeNode *each = g_tree_node_first(node->callees); each; each = g_tree_node_next(each)) {
        const struct node *callee = g_tree_node_value(each);
        if (callee->head > whole / THINNEST_PART)
            write_node(callee, g_tree_node_key(each), node->head, whole, figure, out);
    }
    fputs("</div></div>\n", out);
}

void write_differential_flamegraph(const struct pair *pair, enum gated_figure figure, FILE *out) {
    struct node *root = node_new();
    add_paths(root, pair->head->paths, figure, true);
    if (pair->base) add_paths(root, pair->base->paths, figure, false);
    if (root->head) write_node(root, "all", root->head, root->head, figure, out);
    node_free(root);
}
