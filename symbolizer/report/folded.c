/* Folded stacks: `root;...;leaf VALUE`, in the order of `LC_ALL=C sort`, written without holding the lines.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "symbolizer/report/formats.h"
#include "symbolizer/report/label_tree.h"

/*
 * A node's own line, or all the lines under it. The two are sorted apart because a sibling can come between
 * them: `f 1`, `f2 1`, `f;g 1`.
 */
struct entry {
    const char *label;
    uint64_t value; /* 0 for the lines under the node */
    uint32_t node;
    size_t prefix_length;
};

static char *entry_text(const struct entry *entry) {
    return entry->value ? g_strdup_printf("%s %" PRIu64, entry->label, entry->value)
                        : g_strconcat(entry->label, ";", NULL);
}

static int compare_descending(const void *left, const void *right) {
    const struct entry *a = right, *b = left;
    if (a->node == b->node) return !a->value - !b->value;
    size_t i = 0;
    while (a->label[i] && a->label[i] == b->label[i]) i++;
    if (a->label[i] && b->label[i]) return (guchar)a->label[i] - (guchar)b->label[i];
    g_autofree char *a_text = entry_text(a);
    g_autofree char *b_text = entry_text(b);
    return strcmp(a_text, b_text);
}

static void push_children(const struct label_tree *tree, uint32_t parent, size_t prefix_length,
                          GArray *pending) {
    const struct label_node *node = label_tree_node(tree, parent);
    guint first = pending->len;
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++) {
        struct entry entry = {label_tree_label(tree, child)->text, 0, child, prefix_length};
        if (label_tree_node(tree, child)->child_count) g_array_append_val(pending, entry);
        entry.value = label_tree_node(tree, child)->self;
        if (entry.value) g_array_append_val(pending, entry);
    }
    if (pending->len > first)
        qsort(&g_array_index(pending, struct entry, first), pending->len - first, sizeof(struct entry),
              compare_descending);
}

void report_folded(const struct result *result, const struct report_options *options, FILE *out) {
    g_autoptr(LabelTree) tree = label_tree_new(result, options->metric);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct entry));
    g_autoptr(GString) stack = g_string_new(NULL);

    push_children(tree, 0, 0, pending);
    while (pending->len && !ferror(out)) {
        struct entry entry = g_array_index(pending, struct entry, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        g_string_truncate(stack, entry.prefix_length);
        g_string_append(stack, entry.label);
        if (entry.value) {
            fprintf(out, "%s %" PRIu64 "\n", stack->str, entry.value);
        } else {
            g_string_append_c(stack, ';');
            push_children(tree, entry.node, stack->len, pending);
        }
    }
}
