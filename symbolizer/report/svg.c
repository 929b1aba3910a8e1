/*
 * The flamegraph as one SVG file, with the root at the top. It is a complete picture without its script,
 * which adds zoom and search. Names appear only as escaped XML text, never inside the script or the style.
 */
#include <inttypes.h>
#include <string.h>

#include "base/asset.h"
#include "base/escape.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/flame_layout.h"
#include "symbolizer/report/formats.h"

EMBED_ASSET(flamegraph_style, "symbolizer/report/assets/flamegraph.css");
EMBED_ASSET(flamegraph_script, "symbolizer/report/assets/flamegraph.js");

enum {
    /* Pixels. The script widens the picture to the window. */
    WIDTH = 1200,
    MARGIN = 12,
    LINE_HEIGHT = 18,
    TOOLBAR_HEIGHT = 56,
    EMPTY_HEIGHT = 120,
    MIN_LABELLED_WIDTH = 24,

    /* Characters. */
    MAX_LINE = 150,
    MAX_CAPTION = 120,
    MAX_TOOLTIP = 500,

    MAX_BOXES = 12000,
    MAX_BOX_BYTES = 4 << 20,
    WARNINGS_SHOWN = 4,
    WARNINGS_IN_TOOLTIP = 50,
};

static void append_escaped(GString *svg, const char *text, size_t max_characters) {
    g_autofree char *escaped = escape_xml(text, max_characters);
    g_string_append(svg, escaped);
}

static void append_percent(GString *svg, const char *attribute, double share) {
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(svg, " %s=\"%s%%\"", attribute,
                           g_ascii_formatd(number, sizeof number, "%.3f", 100 * share));
}

static char *caption_of_frame(const struct frame *frame) {
    if (frame->kind == FRAME_NATIVE || !frame->file) return display_name(frame);
    g_autofree char *file = g_path_get_basename(frame->file);
    return frame->line ? g_strdup_printf("%s (%s:%u)", frame->name, file, frame->line)
                       : g_strdup_printf("%s (%s)", frame->name, file);
}

static char *caption_of_gap(const struct flame_box *box) {
    if (box->kind == BOX_THIN)
        return g_strdup_printf("[%s smaller %s]", display_count(box->count).text,
                               box->count == 1 ? "call" : "calls");
    if (box->kind == BOX_SKIPPED) return g_strdup_printf("[%s more frames]", display_count(box->count).text);
    return g_strdup(box->kind == BOX_ROOT ? "all" : "[deeper frames]");
}

static const char *class_of_frame(const struct frame *frame) {
    if (frame->kind == FRAME_MARKER || frame->owner != OWNER_USER) return frame_kind_name(frame);
    g_autofree char *class = g_strconcat(frame_kind_name(frame), " user", NULL);
    return g_intern_string(class);
}

/* The script takes the first line for the name, and the second for the value. */
static void append_tooltip(GString *svg, const char *name, const struct frame *frame, enum metric metric,
                           uint64_t value, uint64_t total) {
    g_string_append(svg, "<title>");
    append_escaped(svg, name, MAX_TOOLTIP);
    g_string_append_printf(svg, "\n%s ", display_count(value).text);
    g_string_append(svg, metric_is_bytes(metric) ? "byte" : "allocation");
    g_string_append(svg, value == 1 ? " (" : "s (");
    if (metric_is_bytes(metric) && value >= 1024)
        g_string_append_printf(svg, "%s, ", display_bytes(value).text);
    append_escaped(svg, display_percent(value, total).text, ESCAPE_WHOLE);
    g_string_append_c(svg, ')');
    if (frame && frame->kind == FRAME_NATIVE && (frame->file || frame->module)) {
        g_string_append_c(svg, '\n');
        append_escaped(svg, frame->file ? frame->file : frame->module, MAX_TOOLTIP);
    }
    g_string_append(svg, "</title>");
}

/* Each box is an `svg` element, which clips its caption at any width. */
static void append_box(GString *svg, const struct label_tree *tree, const struct flame_box *box,
                       enum metric metric) {
    uint64_t total = label_tree_node(tree, 0)->total;
    double share = (double)box->value / (double)total;
    const struct frame *frame = box->kind == BOX_FRAME ? label_tree_label(tree, box->node)->frame : NULL;
    g_autofree char *caption = frame ? caption_of_frame(frame) : caption_of_gap(box);
    const char *class = frame ? class_of_frame(frame) : box->kind == BOX_ROOT ? "root" : "merged";

    g_string_append_printf(svg, "<svg class=\"%s%s\"", class,
                           share * WIDTH < MIN_LABELLED_WIDTH ? " narrow" : "");
    append_percent(svg, "x", (double)box->start / (double)total);
    append_percent(svg, "width", share);
    g_string_append_printf(svg,
                           " y=\"%u\" height=\"%d\" data-start=\"%" PRIu64 "\" data-value=\"%" PRIu64 "\">",
                           box->row * LINE_HEIGHT, LINE_HEIGHT, box->start, box->value);
    append_tooltip(svg, frame ? frame->label : caption, frame, metric, box->value, total);
    g_string_append(svg, "<rect width=\"100%\" height=\"100%\"/><text x=\"4\" y=\"13\">");
    append_escaped(svg, caption, MAX_CAPTION);
    g_string_append(svg, "</text></svg>\n");
}

/* Returns the height. Long names leave room for fewer boxes. */
static unsigned draw_boxes(GString *svg, const struct label_tree *tree, enum metric metric) {
    for (guint max_boxes = MAX_BOXES;;) {
        g_autoptr(GArray) boxes = flame_layout(tree, max_boxes);
        unsigned rows = 0;
        g_string_truncate(svg, 0);
        for (guint i = 0; i < boxes->len; i++) {
            const struct flame_box *box = &g_array_index(boxes, struct flame_box, i);
            append_box(svg, tree, box, metric);
            rows = MAX(rows, box->row + 1);
        }
        if (svg->len <= MAX_BOX_BYTES || max_boxes == FLAME_MAX_ROWS) return rows * LINE_HEIGHT;
        max_boxes = MAX(FLAME_MAX_ROWS, (uint64_t)boxes->len * (MAX_BOX_BYTES * 9 / 10) / svg->len);
    }
}

/* A line of the heading, below `*y`. The tooltip has what does not fit. */
static void append_line(GString *svg, unsigned *y, const char *class, const char *text) {
    *y += LINE_HEIGHT;
    g_string_append_printf(svg, "<text class=\"%s\" x=\"%d\" y=\"%u\"><title>", class, MARGIN, *y);
    append_escaped(svg, text, 4 * MAX_TOOLTIP);
    g_string_append(svg, "</title>");
    append_escaped(svg, text, MAX_LINE);
    g_string_append(svg, "</text>\n");
}

static void append_warnings(GString *svg, unsigned *y, const GPtrArray *warnings) {
    for (guint i = 0; i < MIN(warnings->len, WARNINGS_SHOWN); i++) {
        g_autofree char *line = g_strconcat("Warning: ", warnings->pdata[i], NULL);
        append_line(svg, y, "warning", line);
    }
    if (warnings->len <= WARNINGS_SHOWN) return;
    *y += LINE_HEIGHT;
    g_string_append_printf(svg, "<text class=\"warning\" x=\"%d\" y=\"%u\"><title>", MARGIN, *y);
    for (guint i = WARNINGS_SHOWN; i < MIN(warnings->len, WARNINGS_IN_TOOLTIP); i++) {
        append_escaped(svg, warnings->pdata[i], MAX_TOOLTIP);
        g_string_append_c(svg, '\n');
    }
    g_string_append_printf(svg, "</title>and %u more</text>\n", warnings->len - WARNINGS_SHOWN);
}

/* Returns the height. */
static unsigned draw_heading(GString *svg, const struct result *result, enum metric metric, uint64_t total) {
    g_autofree char *title =
        g_strdup_printf("%s: %s%s", metric_title(metric), is_all_estimated(result) ? "about " : "",
                        display_value(metric, total).text);
    g_autofree char *estimate = display_estimate(result);
    unsigned y = MARGIN;
    g_string_append_printf(svg, "<title>%s</title>\n", title);
    append_line(svg, &y, "heading", title);
    y += LINE_HEIGHT / 4;
    append_line(svg, &y, "command", result->command);
    g_autofree char *ending = display_ending(result);
    if (ending) append_line(svg, &y, "warning", ending);
    if (estimate) append_line(svg, &y, "warning", estimate);
    append_warnings(svg, &y, result->warnings);
    return y + MARGIN / 2;
}

/* Returns where the next entry goes. One for frames that the graph does not have is left out. */
static int write_legend_entry(const struct label_tree *tree, struct frame example, const char *title, int x,
                              FILE *out) {
    enum { SWATCH = 12, TEXT_OFFSET = 17, CHARACTER_WIDTH = 7, GAP = 10 };
    const char *class = class_of_frame(&example);
    bool used = false;
    for (guint label = 0; label < tree->labels->len && !used; label++)
        used = !strcmp(class_of_frame(g_array_index(tree->labels, struct label, label).frame), class);
    if (!used) return x;
    g_autofree char *text = g_strconcat(example.kind == FRAME_MARKER  ? ""
                                        : example.owner == OWNER_USER ? "your "
                                                                      : "other ",
                                        title, NULL);
    fprintf(out,
            "<g class=\"legend %s\"><rect x=\"%d\" y=\"11\" width=\"%d\" height=\"%d\"/>"
            "<text x=\"%d\" y=\"21\">%s</text></g>\n",
            class, x, SWATCH, SWATCH, x + TEXT_OFFSET, text);
    return x + TEXT_OFFSET + CHARACTER_WIDTH * (int)strlen(text) + GAP;
}

static void write_legend(const struct label_tree *tree, FILE *out) {
    int x = MARGIN;
    for (int i = 0; i < RUNTIME_COUNT; i++) {
        const struct language *language = runtime_list[i]->language;
        for (enum frame_owner owner = OWNER_USER; language && owner <= OWNER_LIBRARY; owner++)
            x = write_legend_entry(tree,
                                   (struct frame){.kind = FRAME_SCRIPT, .owner = owner, .language = language},
                                   language->title, x, out);
    }
    x = write_legend_entry(tree, (struct frame){.owner = OWNER_USER}, "native", x, out);
    x = write_legend_entry(tree, (struct frame){.owner = OWNER_LIBRARY}, "native", x, out);
    write_legend_entry(tree, (struct frame){.kind = FRAME_MARKER}, "no function", x, out);
}

static char *style_with_languages(void) {
    GString *style = g_string_new(NULL);
    for (int i = 0; i < RUNTIME_COUNT; i++) {
        const struct language *language = runtime_list[i]->language;
        if (language)
            g_string_append_printf(style, ".%s > rect { fill: %s; }\n.%s.user > rect { fill: %s; }\n",
                                   language->id, language->svg_colour, language->id,
                                   language->svg_user_colour);
    }
    return g_string_free(g_string_append(style, flamegraph_style), FALSE);
}

static void write_graph(const struct label_tree *tree, const GString *boxes, enum metric metric, unsigned top,
                        FILE *out) {
    fprintf(out, "<svg id=\"graph\" x=\"%d\" y=\"%u\" width=\"%d\" data-unit=\"%s\">\n%s</svg>\n", MARGIN,
            top + TOOLBAR_HEIGHT, WIDTH - 2 * MARGIN, metric_is_bytes(metric) ? "byte" : "allocation",
            boxes->str);
    fprintf(out, "<svg id=\"toolbar\" y=\"%u\" height=\"%d\">\n", top, TOOLBAR_HEIGHT);
    fputs("<rect class=\"page\" width=\"100%\" height=\"100%\"/>\n", out);
    write_legend(tree, out);
    fputs("</svg>\n", out);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n", flamegraph_script);
}

void report_svg(const struct result *result, const struct report_options *options, FILE *out) {
    g_autoptr(LabelTree) tree = label_tree_new(result, options->metric);
    g_autoptr(GString) heading = g_string_new(NULL);
    g_autoptr(GString) boxes = g_string_new(NULL);
    uint64_t total = label_tree_node(tree, 0)->total;
    unsigned top = draw_heading(heading, result, options->metric, total);
    unsigned body = total ? TOOLBAR_HEIGHT + draw_boxes(boxes, tree, options->metric) : EMPTY_HEIGHT;

    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
    fprintf(out, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n", WIDTH,
            top + body + MARGIN);
    g_autofree char *style = style_with_languages();
    fprintf(out, "<style><![CDATA[\n%s]]></style>\n", style);
    fprintf(out, "<rect class=\"page\" width=\"100%%\" height=\"100%%\"/>\n%s", heading->str);
    if (total)
        write_graph(tree, boxes, options->metric, top, out);
    else
        fprintf(out,
                "<text class=\"empty\" x=\"50%%\" y=\"%u\">Nothing to draw: --metric %s is zero for every "
                "stack.</text>\n",
                top + EMPTY_HEIGHT / 2, metric_name(options->metric));
    fputs("</svg>\n", out);
}
