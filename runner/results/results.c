#include "runner/results/results.h"

#include <jansson.h>

#include "base/error.h"
#include "base/json_values.h"
#include "base/output.h"
#include "base/version.h"

enum { FRAMES_IN_PATH_MAX = 1000 };

struct benchmark *benchmark_new(const char *name) {
    struct benchmark *benchmark = g_new0(struct benchmark, 1);
    benchmark->name = escape_utf8(name);
    benchmark->conditions = g_ptr_array_new_with_free_func(g_free);
    benchmark->warnings = g_ptr_array_new_with_free_func(g_free);
    benchmark->paths = g_ptr_array_new_with_free_func(call_path_free);
    return benchmark;
}

static void benchmark_free(struct benchmark *benchmark) {
    g_free(benchmark->name);
    g_free(benchmark->error);
    g_ptr_array_unref(benchmark->conditions);
    g_ptr_array_unref(benchmark->warnings);
    g_ptr_array_unref(benchmark->paths);
    g_free(benchmark);
}

void benchmark_add_condition(struct benchmark *benchmark, const char *condition) {
    guint place = benchmark->conditions->len;
    while (place && strcmp(benchmark->conditions->pdata[place - 1], condition) > 0) place--;
    if (!place || strcmp(benchmark->conditions->pdata[place - 1], condition) != 0)
        g_ptr_array_insert(benchmark->conditions, (int)place, g_strdup(condition));
}

bool benchmark_is_over_budget(const struct benchmark *benchmark, enum metric metric) {
    const struct limit *budget = &benchmark->gate.limits[LIMIT_BUDGET][metric];
    return budget->is_set && (double)benchmark->value[metric] > budget->value;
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
        for (int metric = 0; metric < GATED_METRICS; metric++) {
            const struct limit *limit = &gate->limits[kind][metric];
            if (limit->is_set)
                json_object_set_new(limits, metric_keys[metric],
                                    kind == LIMIT_THRESHOLD
                                        ? json_real(limit->value)
                                        : json_integer((json_int_t)MIN(limit->value, 0x1p62)));
        }
        if (json_object_size(limits)) json_object_set(object, limit_names[kind], limits);
    }
}

static void gate_from_json(struct gate *gate, const json_t *object) {
    for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++) {
        for (int metric = 0; metric < GATED_METRICS; metric++) {
            const json_t *limit =
                json_object_get(json_object_get(object, limit_names[kind]), metric_keys[metric]);
            gate->limits[kind][metric] =
                (struct limit){json_is_number(limit), CLAMP(json_number_value(limit), 0, 0x1p62)};
        }
    }
}

/* A stack is its four values, in the order of `metric_keys`, and then indices into `frames`. */
static void paths_to_json(const GPtrArray *paths, json_t *object) {
    json_t *frames = json_array(), *stacks = json_array();
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < paths->len; i++) {
        const struct call_path *path = paths->pdata[i];
        json_t *stack = json_array();
        for (int metric = 0; metric < GATED_METRICS; metric++)
            json_array_append_new(stack, count_json(path->value[metric]));
        for (char **frame = path->frames; *frame; frame++) {
            if (!g_hash_table_contains(numbers, *frame)) {
                g_hash_table_insert(numbers, *frame, GSIZE_TO_POINTER(json_array_size(frames)));
                json_array_append_new(frames, text_json(*frame));
            }
            json_array_append_new(
                stack, json_integer((json_int_t)GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, *frame))));
        }
        json_array_append_new(stacks, stack);
    }
    json_object_set_new(object, "frames", frames);
    json_object_set_new(object, "stacks", stacks);
}

static bool read_count(const json_t *number, uint64_t *out) {
    if (!json_is_integer(number) || json_integer_value(number) < 0) return false;
    *out = (uint64_t)json_integer_value(number);
    return true;
}

static bool paths_from_json(GPtrArray *paths, const json_t *object) {
    const json_t *frames = json_object_get(object, "frames"), *stacks = json_object_get(object, "stacks");
    if (stacks && !json_is_array(stacks)) return false;
    for (size_t i = 0; i < json_array_size(stacks); i++) {
        const json_t *stack = json_array_get(stacks, i);
        size_t depth = json_array_size(stack) - GATED_METRICS;
        if (!depth || depth > FRAMES_IN_PATH_MAX) return false;
        struct call_path *path = g_new0(struct call_path, 1);
        path->frames = g_new0(char *, depth + 1);
        g_ptr_array_add(paths, path);
        for (int metric = 0; metric < GATED_METRICS; metric++)
            if (!read_count(json_array_get(stack, metric), &path->value[metric])) return false;
        for (size_t n = 0; n < depth; n++) {
            uint64_t index;
            const char *frame = read_count(json_array_get(stack, GATED_METRICS + n), &index)
                                    ? json_string_value(json_array_get(frames, index))
                                    : NULL;
            if (!frame) return false;
            path->frames[n] = g_strndup(frame, strnlen(frame, METADATA_TEXT_MAX));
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
    for (int metric = 0; metric < GATED_METRICS; metric++) {
        json_object_set_new(object, metric_keys[metric], count_json(benchmark->value[metric]));
        json_object_set_new(spread, metric_keys[metric],
                            json_pack("{s:I, s:I}", "min", (json_int_t)benchmark->least[metric], "max",
                                      (json_int_t)benchmark->most[metric]));
    }
    json_object_set_new(object, "rounds", json_integer(benchmark->rounds));
    json_object_set_new(object, "spread", spread);
    json_object_set_new(object, "conditions", texts_json(benchmark->conditions));
    if (benchmark->warnings->len) json_object_set_new(object, "warnings", texts_json(benchmark->warnings));
    if (benchmark->has_random_addresses) json_object_set_new(object, "random_addresses", json_true());
    gate_to_json(&benchmark->gate, object);
    paths_to_json(benchmark->paths, object);
    return object;
}

/* Returns the key that is wrong, or NULL. Only the name and three figures are required, and no comparison
 * uses the rounds or their spread. */
static const char *benchmark_from_json(struct benchmark *benchmark, const json_t *object) {
    for (int metric = 0; metric < GATED_METRICS; metric++) {
        const json_t *value = json_object_get(object, metric_keys[metric]);
        if (!read_count(value, &benchmark->value[metric]) && (value || metric != METRIC_LEAKED))
            return metric_keys[metric];
    }
    benchmark->lacks_leaked = !json_object_get(object, metric_keys[METRIC_LEAKED]);
    const json_t *conditions = json_object_get(object, "conditions");
    for (size_t i = 0; i < json_array_size(conditions); i++)
        if (json_is_string(json_array_get(conditions, i)))
            benchmark_add_condition(benchmark, json_string_value(json_array_get(conditions, i)));
    const json_t *warnings = json_object_get(object, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            warn(benchmark->warnings, "%s", json_string_value(json_array_get(warnings, i)));
    benchmark->has_random_addresses = json_is_true(json_object_get(object, "random_addresses"));
    gate_from_json(&benchmark->gate, object);
    return paths_from_json(benchmark->paths, object) ? NULL : "stacks";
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
