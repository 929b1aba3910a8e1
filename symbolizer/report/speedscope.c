/* speedscope's JSON, with one sampled profile. The stacks are streamed, since they can outweigh the result.
 */
#include <inttypes.h>
#include <jansson.h>

#include "base/json_values.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/formats.h"
#include "symbolizer/report/label_tree.h"

struct visit {
    uint32_t node;
    size_t prefix_length;
};

static void write_json(json_t *value, FILE *out) {
    json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
}

static void write_frames(const struct label_tree *tree, FILE *out) {
    for (guint i = 0; i < tree->labels->len; i++) {
        const struct frame *frame = g_array_index(tree->labels, struct label, i).frame;
        json_t *entry = json_pack("{s:o}", "name", line_json(frame->name, ESCAPE_WHOLE));
        if (frame->file) json_object_set_new(entry, "file", line_json(frame->file, ESCAPE_WHOLE));
        /* A native label stands for every line of its function. */
        if (frame->line && frame->kind != FRAME_NATIVE)
            json_object_set_new(entry, "line", json_integer(frame->line));
        fputs(i ? ",\n" : "\n", out);
        write_json(entry, out);
    }
}

static void push_children(const struct label_node *node, size_t prefix_length, GArray *pending) {
    for (uint32_t i = node->child_count; i > 0; i--) {
        struct visit visit = {node->first_child + i - 1, prefix_length};
        g_array_append_val(pending, visit);
    }
}

static void write_samples(const struct label_tree *tree, FILE *out) {
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct visit));
    g_autoptr(GString) stack = g_string_new(NULL);
    g_autoptr(GString) weights = g_string_new(NULL);

    fputs("\"samples\":[", out);
    push_children(label_tree_node(tree, 0), 0, pending);
    while (pending->len && !ferror(out)) {
        struct visit visit = g_array_index(pending, struct visit, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        const struct label_node *node = label_tree_node(tree, visit.node);
        g_string_truncate(stack, visit.prefix_length);
        g_string_append_printf(stack, "%s%" PRIu32, stack->len ? "," : "", node->label);
        if (node->self) {
            const char *comma = weights->len ? "," : "";
            fprintf(out, "%s\n[%s]", comma, stack->str);
            g_string_append_printf(weights, "%s%" PRIu64, comma, node->self);
        }
        push_children(node, stack->len, pending);
    }
    fprintf(out, "],\n\"weights\":[%s]", weights->str);
}

void report_speedscope(const struct result *result, const struct report_options *options, FILE *out) {
    g_autoptr(LabelTree) tree = label_tree_new(result, options->metric);
    g_autofree char *title =
        g_strconcat(metric_title(options->metric), is_all_estimated(result) ? " (estimated): " : ": ",
                    result->command, NULL);

    /* speedscope recognizes its format by this address, and does not fetch it. */
    fputs(
        "{\"$schema\":\"https://www.speedscope.app/"
        "file-format-schema.json\",\"exporter\":\"memtrack\",\"name\":",
        out);
    write_json(line_json(title, ESCAPE_WHOLE), out);
    fputs(",\n\"shared\":{\"frames\":[", out);
    write_frames(tree, out);
    fputs("]},\n\"profiles\":[{\"type\":\"sampled\",\"name\":", out);
    write_json(line_json(title, ESCAPE_WHOLE), out);
    fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\n",
            metric_is_bytes(options->metric) ? "bytes" : "none", label_tree_node(tree, 0)->total);
    write_samples(tree, out);
    fputs("}]}\n", out);
}
