#include "runner/results/results.h"

#include <jansson.h>

#include "base/error.h"
#include "base/json_values.h"
#include "base/output.h"
#include "base/version.h"

enum { FRAMES_IN_PATH_MAX = 1000, LINES_MAX = 100 };

struct benchmark *benchmark_new(const char *name) {
    struct benchmark *benchmark = g_new0(struct benchmark, 1);
    benchmark->name = escape_utf8(name);
    for (int figure = BASIC_FIGURES; figure < FIGURE_COUNT; figure++) benchmark->lacks[figure] = true;
    benchmark->conditions = g_ptr_array_new_with_free_func(g_free);
    benchmark->warnings = g_ptr_array_new_with_free_func(g_free);
    benchmark->paths = g_ptr_array_new_with_free_func(call_path_free);
    benchmark->lines = heavy_lines_new();
    return benchmark;
}

static void benchmark_free(struct benchmark *benchmark) {
    g_free(benchmark->name);
    g_free(benchmark->error);
    g_free(benchmark->why_no_lost);
    for (int figure = 0; figure < FIGURE_COUNT; figure++) g_free(benchmark->methods[figure]);
    g_ptr_array_unref(benchmark->conditions);
    g_ptr_array_unref(benchmark->warnings);
    g_ptr_array_unref(benchmark->paths);
    g_array_unref(benchmark->lines);
    g_free(benchmark);
}

void benchmark_add_condition(struct benchmark *benchmark, const char *condition) {
    guint place = benchmark->conditions->len;
    while (place && strcmp(benchmark->conditions->pdata[place - 1], condition) > 0) place--;
    if (!place || strcmp(benchmark->conditions->pdata[place - 1], condition) != 0)
        g_ptr_array_insert(benchmark->conditions, (int)place, g_strdup(condition));
}

void benchmark_copy_places(struct benchmark *benchmark, const struct benchmark *from, int first, int end) {
    for (guint i = 0; i < from->paths->len; i++) {
        const struct call_path *path = from->paths->pdata[i];
        struct call_path copy = {.frames = g_strdupv(path->frames), .charged_depth = path->charged_depth};
        for (int figure = first; figure < end; figure++) copy.value[figure] = path->value[figure];
        g_ptr_array_add(benchmark->paths, g_memdup2(&copy, sizeof copy));
    }
    for (guint i = 0; i < from->lines->len; i++) {
        struct heavy_line line = g_array_index(from->lines, struct heavy_line, i);
        if ((int)line.figure < first || (int)line.figure >= end) continue;
        line.function = g_strdup(line.function);
        g_array_append_val(benchmark->lines, line);
    }
}

bool benchmark_is_over_budget(const struct benchmark *benchmark, enum gated_figure figure) {
    const struct limit *budget = &benchmark->gate.limits[LIMIT_BUDGET][figure];
    return budget->is_set && (double)benchmark->value[figure] > budget->value;
}

GPtrArray *results_new(void) { return g_ptr_array_new_with_free_func((GDestroyNotify)benchmark_free); }

struct benchmark *results_find(const GPtrArray *results, const char *name) {
    for (guint i = 0; i < results->len; i++)
        if (!strcmp(((struct benchmark *)results->pdata[i])->name, name)) return results->pdata[i];
    return NULL;
}

static void gate_to_json(const struct gate *gate, json_t *object) {
    for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++) {
        json_auto_t *limits = json_object();
        for (int figure = 0; figure < FIGURE_COUNT; figure++) {
            const struct limit *limit = &gate->limits[kind][figure];
            if (limit->is_set)
                json_object_set_new(limits, gated_figures[figure].key,
                                    kind == LIMIT_THRESHOLD
                                        ? json_real(limit->value)
                                        : json_integer((json_int_t)MIN(limit->value, 0x1p62)));
        }
        if (json_object_size(limits)) json_object_set(object, limit_names[kind], limits);
    }
}

static void gate_from_json(struct gate *gate, const json_t *object) {
    for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++) {
        for (int figure = 0; figure < FIGURE_COUNT; figure++) {
            const json_t *limit =
                json_object_get(json_object_get(object, limit_names[kind]), gated_figures[figure].key);
            gate->limits[kind][figure] =
                (struct limit){json_is_number(limit), CLAMP(json_number_value(limit), 0, 0x1p62)};
        }
    }
}

/* A list of stacks. Each is the values of the figures in [first, end), and then indices into `frames`. */
struct stack_list {
    const char *key;
    int first, end;
};

static struct stack_list stack_list_from(int figure) {
    return figure < BASIC_FIGURES ? (struct stack_list){"stacks", 0, BASIC_FIGURES}
                                  : (struct stack_list){gated_figures[figure].stacks_key, figure, figure + 1};
}

static json_t *stacks_to_json(const GPtrArray *paths, struct stack_list list, json_t *frames,
                              GHashTable *numbers, json_t *depths) {
    json_t *stacks = json_array();
    for (guint i = 0; i < paths->len; i++) {
        const struct call_path *path = paths->pdata[i];
        bool has_value = false;
        for (int figure = list.first; figure < list.end; figure++) has_value |= path->value[figure] != 0;
        if (!has_value) continue;
        json_t *stack = json_array();
        for (int figure = list.first; figure < list.end; figure++)
            json_array_append_new(stack, count_json(path->value[figure]));
        for (char **frame = path->frames; *frame; frame++) {
            if (!g_hash_table_contains(numbers, *frame)) {
                g_hash_table_insert(numbers, *frame, GSIZE_TO_POINTER(json_array_size(frames)));
                json_array_append_new(frames, text_json(*frame));
            }
            json_array_append_new(
                stack, json_integer((json_int_t)GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, *frame))));
        }
        json_array_append_new(stacks, stack);
        json_array_append_new(depths, count_json(path->charged_depth));
    }
    return stacks;
}

static void paths_to_json(const struct benchmark *benchmark, json_t *object) {
    json_t *frames = json_array(), *charged = json_object();
    json_object_set_new(object, "frames", frames);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (int figure = 0; figure < FIGURE_COUNT; figure = stack_list_from(figure).end) {
        if (benchmark->lacks[figure]) continue;
        struct stack_list list = stack_list_from(figure);
        json_t *depths = json_array();
        json_object_set_new(object, list.key,
                            stacks_to_json(benchmark->paths, list, frames, numbers, depths));
        json_object_set_new(charged, list.key, depths);
    }
    json_object_set_new(object, "charged", charged);
}

static bool read_count(const json_t *number, uint64_t *out) {
    if (!json_is_integer(number) || json_integer_value(number) < 0) return false;
    *out = (uint64_t)json_integer_value(number);
    return true;
}

static bool paths_from_json(GPtrArray *paths, struct stack_list list, const json_t *object) {
    size_t values = (size_t)(list.end - list.first);
    const json_t *frames = json_object_get(object, "frames"), *stacks = json_object_get(object, list.key);
    if (stacks && !json_is_array(stacks)) return false;
    for (size_t i = 0; i < json_array_size(stacks); i++) {
        const json_t *stack = json_array_get(stacks, i);
        size_t depth = json_array_size(stack) - values;
        if (!depth || depth > FRAMES_IN_PATH_MAX) return false;
        struct call_path *path = g_new0(struct call_path, 1);
        path->frames = g_new0(char *, depth + 1);
        g_ptr_array_add(paths, path);
        for (size_t n = 0; n < values; n++)
            if (!read_count(json_array_get(stack, n), &path->value[list.first + n])) return false;
        for (size_t n = 0; n < depth; n++) {
            uint64_t index;
            const char *frame = read_count(json_array_get(stack, values + n), &index)
                                    ? json_string_value(json_array_get(frames, index))
                                    : NULL;
            if (!frame) return false;
            path->frames[n] = g_strndup(frame, strnlen(frame, METADATA_TEXT_MAX));
        }
    }
    return true;
}

/* For the paths from `first` on. They are optional. */
static bool depths_from_json(GPtrArray *paths, guint first, const json_t *depths) {
    if (depths && (!json_is_array(depths) || json_array_size(depths) != paths->len - first)) return false;
    for (size_t i = 0; i < json_array_size(depths); i++) {
        struct call_path *path = paths->pdata[first + i];
        uint64_t depth;
        if (!read_count(json_array_get(depths, i), &depth) || depth > g_strv_length(path->frames))
            return false;
        path->charged_depth = (guint)depth;
    }
    return true;
}

static json_t *lines_to_json(const GArray *lines) {
    json_t *object = json_object();
    for (guint i = 0; i < lines->len; i++) {
        const struct heavy_line *line = &g_array_index(lines, struct heavy_line, i);
        const char *key = gated_figures[line->figure].key;
        if (!json_object_get(object, key)) json_object_set_new(object, key, json_array());
        json_array_append_new(
            json_object_get(object, key),
            json_pack("[ooo]", text_json(line->function), count_json(line->line), count_json(line->value)));
    }
    return object;
}

static bool lines_from_json(GArray *lines, const json_t *object) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const json_t *list = json_object_get(object, gated_figures[figure].key);
        for (size_t i = 0; i < MIN(json_array_size(list), LINES_MAX); i++) {
            const json_t *entry = json_array_get(list, i);
            const char *function = json_string_value(json_array_get(entry, 0));
            uint64_t number, value;
            if (!function || !read_count(json_array_get(entry, 1), &number) ||
                !read_count(json_array_get(entry, 2), &value))
                return false;
            struct heavy_line line = {g_strndup(function, strnlen(function, METADATA_TEXT_MAX)),
                                      (uint32_t)number, figure, value};
            g_array_append_val(lines, line);
        }
    }
    return true;
}

static json_t *benchmark_to_json(const struct benchmark *benchmark) {
    json_t *object = json_pack("{s:o}", "name", text_json(benchmark->name));
    if (benchmark->error) {
        json_object_set_new(object, "error", text_json(benchmark->error));
        return object;
    }
    json_t *spread = json_object();
    json_auto_t *methods = json_object();
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        json_object_set_new(object, gated_figures[figure].key,
                            benchmark->lacks[figure] ? json_null() : count_json(benchmark->value[figure]));
        if (benchmark->lacks[figure]) continue;
        if (benchmark->methods[figure])
            json_object_set_new(methods, gated_figures[figure].key, text_json(benchmark->methods[figure]));
        json_object_set_new(spread, gated_figures[figure].key,
                            json_pack("{s:I, s:I}", "min", (json_int_t)benchmark->least[figure], "max",
                                      (json_int_t)benchmark->most[figure]));
    }
    json_object_set_new(object, "rounds", json_integer(benchmark->rounds));
    json_object_set_new(object, "spread", spread);
    if (json_object_size(methods)) json_object_set(object, "methods", methods);
    json_object_set_new(object, "conditions", texts_json(benchmark->conditions));
    if (benchmark->warnings->len) json_object_set_new(object, "warnings", texts_json(benchmark->warnings));
    if (benchmark->has_random_addresses) json_object_set_new(object, "random_addresses", json_true());
    if (benchmark->hides_blocks) json_object_set_new(object, "hides_blocks", json_true());
    gate_to_json(&benchmark->gate, object);
    json_object_set_new(object, "lines", lines_to_json(benchmark->lines));
    paths_to_json(benchmark, object);
    return object;
}

/* Returns the key that is wrong, or NULL. Only the name and three figures are required, and no comparison
 * uses the rounds or their spread. */
static const char *benchmark_from_json(struct benchmark *benchmark, const json_t *object) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const json_t *value = json_object_get(object, gated_figures[figure].key);
        bool is_optional = figure >= BASIC_FIGURES || figure == FIGURE_LEAKED;
        benchmark->lacks[figure] =
            is_optional && (!value || (figure >= BASIC_FIGURES && json_is_null(value)));
        if (!benchmark->lacks[figure] && !read_count(value, &benchmark->value[figure]))
            return gated_figures[figure].key;
        benchmark->methods[figure] = g_strdup(json_string_value(
            json_object_get(json_object_get(object, "methods"), gated_figures[figure].key)));
    }
    const json_t *conditions = json_object_get(object, "conditions");
    for (size_t i = 0; i < json_array_size(conditions); i++)
        if (json_is_string(json_array_get(conditions, i)))
            benchmark_add_condition(benchmark, json_string_value(json_array_get(conditions, i)));
    const json_t *warnings = json_object_get(object, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            warn(benchmark->warnings, "%s", json_string_value(json_array_get(warnings, i)));
    benchmark->has_random_addresses = json_is_true(json_object_get(object, "random_addresses"));
    benchmark->hides_blocks = json_is_true(json_object_get(object, "hides_blocks"));
    gate_from_json(&benchmark->gate, object);
    if (!lines_from_json(benchmark->lines, json_object_get(object, "lines"))) return "lines";
    for (int figure = 0; figure < FIGURE_COUNT; figure = stack_list_from(figure).end) {
        struct stack_list list = stack_list_from(figure);
        guint first = benchmark->paths->len;
        if (!paths_from_json(benchmark->paths, list, object)) return list.key;
        if (!depths_from_json(benchmark->paths, first,
                              json_object_get(json_object_get(object, "charged"), list.key)))
            return "charged";
    }
    return NULL;
}

/* One benchmark a line, so that a committed file has readable differences. */
static void write_results(const void *data, FILE *out) {
    const GPtrArray *results = data;
    fprintf(out, "{\"format_version\": %d, \"memtrack_version\": \"" MEMTRACK_VERSION "\"",
            RESULTS_FORMAT_VERSION);
    for (int failed = 0; failed <= 1; failed++) {
        fputs(failed ? "],\n\"errors\": [" : ",\n\"benchmarks\": [", out);
        const char *separator = "\n";
        for (guint i = 0; i < results->len; i++) {
            const struct benchmark *benchmark = results->pdata[i];
            if ((benchmark->error != NULL) != failed) continue;
            json_auto_t *object = benchmark_to_json(benchmark);
            fputs(separator, out);
            json_dumpf(object, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
            separator = ",\n";
        }
    }
    fputs("]}\n", out);
}

bool results_write(const GPtrArray *results, const char *path, GError **error) {
    return output_write(path, write_results, results, error);
}

static bool read_list(GPtrArray *results, const json_t *list, bool failed, const char *path, GError **error) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        const char *name = json_string_value(json_object_get(object, "name")),
                   *why = json_string_value(json_object_get(object, "error"));
        if (!name) return fail(error, "%s: benchmark %zu has no name", path, i + 1);
        if (results_find(results, name))
            return fail(error, "%s: two benchmarks are called \"%s\"", path, name);
        struct benchmark *benchmark = benchmark_new(name);
        g_ptr_array_add(results, benchmark);
        if (failed) benchmark->error = g_strdup(why ? why : "it failed");
        const char *wrong = failed ? NULL : benchmark_from_json(benchmark, object);
        if (wrong)
            return fail(error, "%s: \"%s\" of benchmark \"%s\" is missing or damaged", path, wrong, name);
    }
    return true;
}

GPtrArray *results_parse(const char *text, size_t size, const char *path, GError **error) {
    json_error_t problem;
    json_auto_t *root = file_json(text, size, 0, &problem);
    const json_t *stated = json_object_get(root, "format_version"), *errors = json_object_get(root, "errors");
    json_int_t version = json_integer_value(stated);
    g_autoptr(GPtrArray) results = results_new();
    if (!root)
        fail(error, "%s:%d: not JSON: %s", path, problem.line, problem.text);
    else if ((stated && version < 1) || (errors && !json_is_array(errors)))
        fail(error, "%s: \"%s\" is damaged", path, stated && version < 1 ? "format_version" : "errors");
    else if (version > RESULTS_FORMAT_VERSION)
        fail(error,
             "%s has results format version %lld, and this memtrack reads up to version %d; use a newer one",
             path, version, RESULTS_FORMAT_VERSION);
    else if (!json_is_array(json_object_get(root, "benchmarks")))
        fail(error, "%s has no \"benchmarks\"; give a file that `memtrack bench` wrote, or a profile folder",
             path);
    else if (read_list(results, json_object_get(root, "benchmarks"), false, path, error) &&
             read_list(results, errors, true, path, error))
        return g_steal_pointer(&results);
    return NULL;
}

GPtrArray *results_read(const char *path, GError **error) {
    g_autofree char *text = NULL;
    size_t size;
    return g_file_get_contents(path, &text, &size, error) ? results_parse(text, size, path, error) : NULL;
}
