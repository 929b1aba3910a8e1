/* A comparison for people: the same content as text, Markdown or HTML. */
#include <math.h>

#include "base/asset.h"
#include "base/escape.h"
#include "base/figures.h"
#include "runner/compare/formats.h"

EMBED_ASSET(compare_css, "runner/compare/compare.css");

/* A comment on a pull request holds 65,536 characters. */
enum {
    NAME_CHARACTERS = 120,
    PATH_FRAMES_SHOWN = 6,
    SLIGHT_PART = 20,
    MARKDOWN_FINDINGS_MAX = 12,
    MARKDOWN_ROWS_MAX = 100,
    MARKDOWN_BYTES_MAX = 60000
};

/* Each pair of strings goes before and after its part. */
struct markup {
    const char *title[2], *item[2], *detail[2], *warning[2];
    const char *table[2];
    bool has_rule; /* under the header of the table */
    const char *row[2], *cell_separator;
    char *(*name)(const char *text); /* makes untrusted text safe */
    guint findings_max, rows_max;
    bool draws;
};

static char *name_for_terminal(const char *text) { return escape_terminal(text, NAME_CHARACTERS * 4UL); }

/* Nothing in a code span is markup, a link or a mention. Only a backtick ends it, and a bar its table cell.
 */
static char *name_for_markdown(const char *text) {
    g_autofree char *plain = escape_terminal(text, NAME_CHARACTERS * 3UL);
    GString *span = g_string_new(g_strdelimit(plain, "`", '\''));
    g_string_replace(span, "|", "\u2223", 0);
    return g_string_free(g_string_append(g_string_prepend(span, "`"), *plain ? "`" : " `"), FALSE);
}

static char *name_for_html(const char *text) {
    g_autofree char *safe = escape_xml(text, NAME_CHARACTERS * 4UL);
    return g_strconcat("<code>", safe, "</code>", NULL);
}

static void put_name(const struct markup *markup, const char *text, FILE *out) {
    g_autofree char *safe = markup->name(text);
    fputs(safe, out);
}

static void put_percent(double percent, FILE *out) {
    if (isinf(percent))
        fputs("from nothing", out);
    else
        fprintf(out, "%+.1f%%", percent);
}

static bool is_of_moments(const struct pair *pair) { return pair->head && pair->head->is_moment; }

static void write_title(const struct markup *markup, const struct comparison *comparison, FILE *out) {
    fprintf(out, "%sMemory:", markup->title[0]);
    const char *separator = " ";
    for (int verdict = VERDICT_FAILED; verdict >= 0; verdict--) {
        if (!comparison->counts[verdict]) continue;
        fprintf(out, "%s%u %s", separator, comparison->counts[verdict], verdict_name(verdict));
        separator = ", ";
    }
    const struct pair *first = (const struct pair *)comparison->pairs->data;
    if (comparison->pairs->len && is_of_moments(first))
        fprintf(
            out,
            first->head->is_same_run_as_base ? ", from %s to %s" : ", at %s in the base and %s in the head",
            display_duration(first->base->moment_ns).text, display_duration(first->head->moment_ns).text);
    fprintf(out, "%s%s", comparison->pairs->len ? "" : " no benchmarks", markup->title[1]);
}

static void write_path(const struct markup *markup, const struct growth *path, enum gated_figure figure,
                       FILE *out) {
    fprintf(out, "%s+%s in ", markup->detail[0], display_figure(figure, (uint64_t)path->change).text);
    guint depth = path->depth;
    for (guint i = 0; i < MIN(depth, PATH_FRAMES_SHOWN); i++) {
        g_autofree char *frame = escape_terminal(path->frames[depth - 1 - i], NAME_CHARACTERS);
        if (i) fputs(" \u2190 ", out);
        put_name(markup, frame, out);
    }
    fprintf(out, "%s%s", depth > PATH_FRAMES_SHOWN ? " \u2190 ..." : "", markup->detail[1]);
}

static bool is_about(uint64_t amount, uint64_t other) {
    return MAX(amount, other) - MIN(amount, other) <= MAX(amount, other) / SLIGHT_PART;
}

static char *place_of(const struct heavy_line *line) {
    return g_strdup_printf("%.*s:%u)", (int)MAX(strlen(line->function), 1) - 1, line->function, line->line);
}

/* A line stands for its function only if it accounts for the function's growth. */
static void write_cause(const struct markup *markup, const struct pair *pair, enum gated_figure figure,
                        FILE *out) {
    const struct metric_change *change = &pair->metrics[figure];
    const struct heavy_line *line = change->line_is_in_cause ? change->grown.line : NULL;
    bool has_base = pair->base && !change->is_left_out;
    uint64_t was = has_base ? pair->base->value[figure] : 0, now = pair->head->value[figure];
    uint64_t own = (uint64_t)change->cause->change, net = now > was ? now - was : own;
    bool is_one_line = line && (change->grown.change > own || is_about(change->grown.change, own));
    g_autofree char *place = is_one_line ? place_of(line) : NULL;
    put_name(markup, place ? place : line ? line->function : change->cause->function, out);
    fprintf(out, " %s %s", has_base ? "adds" : "accounts for", display_figure(figure, MIN(own, net)).text);
    if (own > net && !is_about(own, net))
        fprintf(out, " net (%s there, %s less elsewhere)", display_figure(figure, own).text,
                display_figure(figure, own - net).text);
    if (line && !is_one_line) fprintf(out, ", most of all at line %u", line->line);
    fputs(": ", out);
}

static const char *figure_name(const struct pair *pair, enum gated_figure figure) {
    return is_of_moments(pair) && figure == FIGURE_PEAK ? "live memory" : gated_figures[figure].name;
}

/* The function comes first, since that is where a reviewer will look. */
static void write_finding(const struct markup *markup, const struct pair *pair, enum gated_figure figure,
                          bool with_paths, FILE *out) {
    const struct metric_change *change = &pair->metrics[figure];
    fputs(markup->item[0], out);
    if (change->cause) write_cause(markup, pair, figure, out);
    fprintf(out, "%s of ", figure_name(pair, figure));
    put_name(markup, pair->name, out);
    fprintf(out, " is %s", display_figure(figure, pair->head->value[figure]).text);
    if (pair->base && !change->is_left_out) {
        fprintf(out, ", was %s (", display_figure(figure, pair->base->value[figure]).text);
        put_percent(change->percent, out);
        fprintf(out, change->verdict == VERDICT_REGRESSED ? ", allowed %g%%)" : ")",
                pair->gate.limits[LIMIT_THRESHOLD][figure].value);
    }
    if (benchmark_is_over_budget(pair->head, figure))
        fprintf(out, ", over its budget of %s",
                display_figure(figure, (uint64_t)pair->gate.limits[LIMIT_BUDGET][figure].value).text);
    fputs(markup->item[1], out);
    if (with_paths && change->grown.line && !change->line_is_in_cause) {
        g_autofree char *place = place_of(change->grown.line);
        fprintf(out, "%sof the lines, most at ", markup->detail[0]);
        put_name(markup, place, out);
        fputs(markup->detail[1], out);
    }
    for (guint i = 0; with_paths && i < change->paths->len; i++)
        write_path(markup, &g_array_index(change->paths, struct growth, i), figure, out);
}

static const char *cause_of(const struct metric_change *change) {
    return change->cause ? change->cause->function : "";
}

static void write_findings(const struct markup *markup, const struct pair *pair, FILE *out) {
    if (pair->verdict == VERDICT_FAILED) {
        fputs(markup->item[0], out);
        put_name(markup, pair->name, out);
        fputs(" failed: ", out);
        put_name(markup, pair->error, out);
        fputs(markup->item[1], out);
    }
    const char *explained = NULL;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        if (pair->metrics[figure].verdict < VERDICT_OVER_BUDGET) continue;
        write_finding(markup, pair, figure, g_strcmp0(explained, cause_of(&pair->metrics[figure])) != 0, out);
        explained = cause_of(&pair->metrics[figure]);
    }
}

static bool has_figure(const struct pair *pair, enum gated_figure figure) {
    return pair->head && !pair->head->error && !pair->head->lacks[figure];
}

static bool has_column(const GArray *pairs, int figure) {
    for (guint i = 0; i < pairs->len; i++)
        if (has_figure(&g_array_index(pairs, struct pair, i), figure)) return true;
    return figure < BASIC_FIGURES && !is_of_moments((const struct pair *)pairs->data);
}

static void write_row(const struct markup *markup, const struct pair *pair, const bool columns[FIGURE_COUNT],
                      FILE *out) {
    fprintf(out, "%s%-11s", markup->row[0], verdict_name(pair->verdict));
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        if (!columns[figure]) continue;
        char cell[64] = "";
        double percent = pair->metrics[figure].percent;
        if (has_figure(pair, figure))
            g_snprintf(cell, sizeof cell, pair->base && percent && isfinite(percent) ? "%s (%+.1f%%)" : "%s",
                       display_figure(figure, pair->head->value[figure]).text, percent);
        fprintf(out, "%s%20s", markup->cell_separator, cell);
    }
    fputs(markup->cell_separator, out);
    put_name(markup, pair->name, out);
    fputs(markup->row[1], out);
}

static void write_table(const struct markup *markup, const GArray *pairs, FILE *out) {
    fprintf(out, "%s%s%-11s", markup->table[0], markup->row[0], "result");
    bool columns[FIGURE_COUNT];
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        columns[figure] = has_column(pairs, figure);
        if (columns[figure])
            fprintf(out, "%s%20s", markup->cell_separator,
                    figure_name((const struct pair *)pairs->data, figure));
    }
    fprintf(out, "%sbenchmark%s", markup->cell_separator, markup->row[1]);
    if (markup->has_rule) {
        fputs("|---|", out);
        for (int figure = 0; figure < FIGURE_COUNT; figure++) fputs(columns[figure] ? "--:|" : "", out);
        fputs("---|\n", out);
    }
    for (guint i = 0; i < MIN(pairs->len, markup->rows_max); i++)
        write_row(markup, &g_array_index(pairs, struct pair, i), columns, out);
    fputs(markup->table[1], out);
    if (pairs->len > markup->rows_max)
        fprintf(out, "\nand %u more; the other formats list them all.\n", pairs->len - markup->rows_max);
}

static void write_drawings(const struct markup *markup, const struct pair *pair, FILE *out) {
    for (int figure = 0; pair->head && !pair->head->error && figure < FIGURE_COUNT; figure++) {
        if (figure != FIGURE_PEAK && pair->metrics[figure].verdict < VERDICT_OVER_BUDGET) continue;
        fprintf(out, "<details%s><summary>%s of ",
                pair->metrics[figure].verdict >= VERDICT_OVER_BUDGET ? " open" : "",
                is_of_moments(pair) && figure == FIGURE_PEAK ? "Live memory" : gated_figures[figure].title);
        put_name(markup, pair->name, out);
        fputs("</summary>\n", out);
        write_differential_flamegraph(pair, figure, out);
        fputs("</details>\n", out);
    }
}

static void write_document(const struct markup *markup, const struct comparison *comparison, FILE *out) {
    const struct pair *pairs = (const struct pair *)comparison->pairs->data;
    write_title(markup, comparison, out);
    for (guint i = 0; i < MIN(comparison->pairs->len, markup->findings_max); i++)
        write_findings(markup, &pairs[i], out);
    if (comparison->pairs->len) write_table(markup, comparison->pairs, out);
    for (guint i = 0; i < MIN(comparison->warnings->len, markup->findings_max); i++) {
        fputs(markup->warning[0], out);
        put_name(markup, comparison->warnings->pdata[i], out);
        fputs(markup->warning[1], out);
    }
    if (markup->draws)
        fputs(
            "<p>Callers are above callees. Width is the head's share; red has grown and blue has "
            "shrunk.</p>\n",
            out);
    for (guint i = 0; markup->draws && i < comparison->pairs->len; i++)
        write_drawings(markup, &pairs[i], out);
}

void comparison_text(const void *comparison, FILE *out) {
    static const struct markup text = {{"", "\n"},        {"\n", "\n"}, {"    ", "\n"}, {"\nwarning: ", "\n"},
                                       {"\n", ""},        false,        {"", "\n"},     "  ",
                                       name_for_terminal, G_MAXUINT,    G_MAXUINT,      false};
    write_document(&text, comparison, out);
}

static size_t size_of(const struct markup *markup, const struct comparison *comparison) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) return SIZE_MAX;
    write_document(markup, comparison, out);
    fclose(out);
    free(text);
    return size;
}

void comparison_markdown(const void *comparison, FILE *out) {
    struct markup markdown = {{"### ", "\n\n"},  {"- ", "\n"},
                              {"  - ", "\n"},    {"\n> **Warning:** ", "\n"},
                              {"\n", ""},        true,
                              {"| ", " |\n"},    " | ",
                              name_for_markdown, MARKDOWN_FINDINGS_MAX,
                              MARKDOWN_ROWS_MAX, false};
    /* Long names can overfill a comment, so list fewer until it fits. */
    for (; markdown.findings_max > 1 && size_of(&markdown, comparison) > MARKDOWN_BYTES_MAX;
         markdown.findings_max /= 2)
        markdown.rows_max /= 2;
    write_document(&markdown, comparison, out);
}

void comparison_html(const void *comparison, FILE *out) {
    static const struct markup html = {{"<h1>", "</h1>\n"},
                                       {"<p>", "</p>\n"},
                                       {"<p class=\"path\">", "</p>\n"},
                                       {"<p class=\"warning\">", "</p>\n"},
                                       {"<table>\n", "</table>\n"},
                                       false,
                                       {"<tr><td>", "</td></tr>\n"},
                                       "</td><td>",
                                       name_for_html,
                                       G_MAXUINT,
                                       G_MAXUINT,
                                       true};
    fprintf(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>memtrack compare</title>\n"
        "<style>\n%s</style></head><body>\n",
        compare_css);
    write_document(&html, comparison, out);
    fputs("</body></html>\n", out);
}
