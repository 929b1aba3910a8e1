/* A comparison for programs. */
#include <jansson.h>
#include <math.h>

#include "base/json_values.h"
#include "base/version.h"
#include "runner/compare/formats.h"

/* One word, like the keys. */
static json_t *verdict_json(enum verdict verdict) {
    g_autofree char *word = g_strdelimit(g_strdup(verdict_name(verdict)), " ", '_');
    return json_string(word);
}

static json_t *growths_json(const GArray *growths) {
    json_t *array = json_array();
    for (guint i = 0; growths && i < growths->len; i++) {
        const struct growth *growth = &g_array_index(growths, struct growth, i);
        json_t *frames = json_array();
        for (guint n = 0; n < growth->depth; n++) json_array_append_new(frames, text_json(growth->frames[n]));
        json_array_append_new(array, json_pack("{s:o, s:I, s:o}", "function", text_json(growth->function),
                                               "change", (json_int_t)growth->change, "frames", frames));
    }
    return array;
}

static json_t *line_to_json(const struct heavy_line *line) {
    return line ? json_pack("{s:o, s:o}", "function", text_json(line->function), "line",
                            count_json(line->line))
                : NULL;
}

static json_t *metric_json(const struct pair *pair, enum gated_figure figure) {
    if ((figure >= (int)BASIC_FIGURES || pair->head->is_moment) && pair->head->lacks[figure])
        return json_null();
    const struct metric_change *change = &pair->metrics[figure];
    bool has_base = pair->base && !change->is_left_out;
    const struct limit *budget = &pair->gate.limits[LIMIT_BUDGET][figure];
    return json_pack(
        "{s:o, s:o?, s:I, s:o?, s:f, s:I, s:o?, s:o, s:o, s:o?}", "result", verdict_json(change->verdict),
        "base", has_base ? json_integer((json_int_t)pair->base->value[figure]) : NULL, "head",
        (json_int_t)pair->head->value[figure], "percent", has_base ? json_real(change->percent) : NULL,
        "threshold", pair->gate.limits[LIMIT_THRESHOLD][figure].value, "floor",
        (json_int_t)MIN(pair->gate.limits[LIMIT_FLOOR][figure].value, 0x1p62), "budget",
        budget->is_set ? json_integer((json_int_t)budget->value) : NULL, "functions",
        growths_json(change->functions), "paths", growths_json(change->paths), "line",
        line_to_json(change->grown.line));
}

void comparison_json(const void *data, FILE *out) {
    const struct comparison *comparison = data;
    json_t *benchmarks = json_array();
    for (guint i = 0; i < comparison->pairs->len; i++) {
        const struct pair *pair = &g_array_index(comparison->pairs, struct pair, i);
        json_t *object =
            json_pack("{s:o, s:o}", "name", text_json(pair->name), "result", verdict_json(pair->verdict));
        if (pair->verdict == VERDICT_FAILED) json_object_set_new(object, "error", text_json(pair->error));
        if (pair->base && pair->base->is_moment)
            json_object_set_new(object, "at_ns",
                                json_pack("{s:o, s:o}", "base", count_json(pair->base->moment_ns), "head",
                                          count_json(pair->head->moment_ns)));
        for (int figure = 0; pair->head && !pair->head->error && figure < FIGURE_COUNT; figure++)
            json_object_set_new(object, gated_figures[figure].key, metric_json(pair, figure));
        json_array_append_new(benchmarks, object);
    }
    json_auto_t *root = json_pack("{s:i, s:i, s:o, s:o}", "format_version", COMPARISON_FORMAT_VERSION,
                                  "status", comparison_status(comparison), "benchmarks", benchmarks,
                                  "warnings", texts_json(comparison->warnings));
    json_dumpf(root, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    fputc('\n', out);
}
