#include "runner/results/summarise.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/order.h"
#include "symbolizer/analysis/analyse.h"
#include "symbolizer/report/display.h"
#include "symbolizer/symbols/frame_kinds.h"

#define OTHER_PATHS "[other call paths]"

enum { PATHS_FOR_EACH_METRIC = 150, FRAMES_KEPT = 48, NAME_BYTES_MAX = 300 };

/* A package's file is known by its path in the package, and any other by its name. */
static const char *portable_file(const char *file) {
    const char *in_package = path_in_package(file);
    if (in_package) return in_package;
    return file[0] == '/' ? strrchr(file, '/') + 1 : file;
}

static char *portable_label(const struct frame *frame) {
    if (frame_is_unnamed(frame)) return g_strdup(frame->module);
    g_autofree char *name = display_name(frame);
    if (frame->kind == FRAME_NATIVE || !frame->file) return g_strndup(name, NAME_BYTES_MAX);
    return g_strdup_printf("%.*s (%s)", NAME_BYTES_MAX, name, portable_file(frame->file));
}

struct reducer {
    const struct result *result;
    struct stack_table *paths; /* its locations index `labels` */
    GPtrArray *labels;
    GHashTable *label_ids;
    uint32_t *label_of; /* for each frame, its label's index plus one */
};

static uint32_t label_of(struct reducer *reducer, uint32_t frame) {
    if (!reducer->label_of[frame]) {
        g_autofree char *label = portable_label(&g_array_index(reducer->result->frames, struct frame, frame));
        if (!g_hash_table_contains(reducer->label_ids, label)) {
            g_ptr_array_add(reducer->labels, g_strdup(label));
            g_hash_table_insert(reducer->label_ids, reducer->labels->pdata[reducer->labels->len - 1],
                                GUINT_TO_POINTER(reducer->labels->len));
        }
        reducer->label_of[frame] = GPOINTER_TO_UINT(g_hash_table_lookup(reducer->label_ids, label));
    }
    return reducer->label_of[frame] - 1;
}

static uint32_t extend(struct reducer *reducer, uint32_t path, uint32_t frame) {
    uint32_t label = label_of(reducer, frame);
    bool recurses = path && stack_table_nodes(reducer->paths)[path].location == label;
    return recurses ? path : stack_table_add(reducer->paths, (struct stack_node){path, label, 0});
}

/* The runtime's own frames vary with its version and its optimizer, so a path holds one only if it has no
 * other. */
static uint32_t *paths_of_nodes(struct reducer *reducer) {
    const GArray *nodes = reducer->result->nodes;
    uint32_t *path_of = g_new0(uint32_t, nodes->len);
    for (guint i = 1; i < nodes->len; i++) {
        const struct call_node *node = &g_array_index(nodes, struct call_node, i);
        bool is_runtime =
            g_array_index(reducer->result->frames, struct frame, node->frame).owner == OWNER_RUNTIME;
        path_of[i] = is_runtime ? path_of[node->parent] : extend(reducer, path_of[node->parent], node->frame);
    }
    return path_of;
}

struct path_sum {
    uint64_t value[GATED_METRICS];
    uint32_t path;
    bool kept;
};

static int by_falling_value(const void *a, const void *b, void *metric) {
    uint64_t x = ((const struct path_sum *)a)->value[GPOINTER_TO_INT(metric)],
             y = ((const struct path_sum *)b)->value[GPOINTER_TO_INT(metric)];
    return ORDER(y, x);
}

static GArray *sum_paths(struct reducer *reducer) {
    g_autofree uint32_t *path_of = paths_of_nodes(reducer);
    GArray *sums = g_array_new(FALSE, TRUE, sizeof(struct path_sum));
    for (guint i = 0; i < reducer->result->sites->len; i++) {
        const struct site *site = &g_array_index(reducer->result->sites, struct site, i);
        uint32_t path = path_of[site->node];
        if (!path && site->node)
            path = extend(reducer, STACK_ROOT,
                          g_array_index(reducer->result->nodes, struct call_node, site->node).frame);
        if (path >= sums->len) g_array_set_size(sums, path + 1);
        struct path_sum *sum = &g_array_index(sums, struct path_sum, path);
        sum->path = path;
        for (int metric = 0; metric < GATED_METRICS; metric++) sum->value[metric] += site->value[metric];
    }
    for (int metric = GATED_METRICS; metric-- > 0;) {
        g_array_sort_with_data(sums, by_falling_value, GINT_TO_POINTER(metric));
        for (guint i = 0; i < MIN(sums->len, PATHS_FOR_EACH_METRIC); i++) {
            struct path_sum *sum = &g_array_index(sums, struct path_sum, i);
            sum->kept |= sum->value[metric] && sum->path;
        }
    }
    return sums;
}

static char **frames_of(const struct reducer *reducer, uint32_t path) {
    GPtrArray *frames = g_ptr_array_new();
    for (; path && frames->len < FRAMES_KEPT; path = stack_table_nodes(reducer->paths)[path].parent)
        g_ptr_array_insert(
            frames, 0, g_strdup(reducer->labels->pdata[stack_table_nodes(reducer->paths)[path].location]));
    if (path || !frames->len) g_ptr_array_insert(frames, 0, g_strdup(path ? "..." : OTHER_PATHS));
    g_ptr_array_add(frames, NULL);
    return (char **)g_ptr_array_free(frames, FALSE);
}

static void add_path(struct benchmark *benchmark, const struct reducer *reducer, const struct path_sum *sum) {
    struct call_path *path = g_new(struct call_path, 1);
    path->frames = frames_of(reducer, sum->path);
    memcpy(path->value, sum->value, sizeof path->value);
    g_ptr_array_add(benchmark->paths, path);
}

static void add_paths(struct benchmark *benchmark, const struct result *result) {
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) label_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree uint32_t *known = g_new0(uint32_t, result->frames->len + 1);
    struct reducer reducer = {result, stack_table_new(), labels, label_ids, known};
    g_autoptr(GArray) sums = sum_paths(&reducer);
    struct path_sum rest = {0};
    for (guint i = 0; i < sums->len; i++) {
        const struct path_sum *sum = &g_array_index(sums, struct path_sum, i);
        if (sum->kept) add_path(benchmark, &reducer, sum);
        for (int metric = 0; !sum->kept && metric < GATED_METRICS; metric++)
            rest.value[metric] += sum->value[metric];
    }
    if (rest.value[METRIC_ALLOCATIONS]) add_path(benchmark, &reducer, &rest);
    stack_table_free(reducer.paths);
}

struct benchmark *benchmark_from_profile(const char *name, struct profile *profile,
                                         struct module_store *store, const char *region,
                                         GPtrArray *warnings) {
    struct benchmark *benchmark = benchmark_new(name);
    g_autoptr(GError) error = NULL;
    struct result *result = analyse(profile, store, &(struct analysis_options){.region = region}, &error);
    if (!result) {
        benchmark->error = g_strdup(error->message);
        return benchmark;
    }
    if (result->quality.events_lost)
        benchmark->error = g_strdup_printf("%" PRIu64 " events were lost", result->quality.events_lost);
    /* The omissions are among the warnings. */
    const GPtrArray *to_say = region ? result->omissions : result->warnings;
    for (guint i = 0; i < to_say->len; i++) warn(warnings, "%s: %s", name, (char *)to_say->pdata[i]);
    for (guint i = 0; i < result->omissions->len; i++)
        warn(benchmark->warnings, "%s", (char *)result->omissions->pdata[i]);
    benchmark->rounds = 1;
    for (int metric = 0; metric < GATED_METRICS; metric++)
        benchmark->value[metric] = benchmark->least[metric] = benchmark->most[metric] = result->total[metric];
    for (guint i = 0; i < profile->runtimes->len; i++)
        benchmark_add_condition(benchmark, profile->runtimes->pdata[i]);
    g_autofree char *sampling =
        g_strdup_printf("estimated from one sample in %" PRIu64 " bytes", result->sample_bytes);
    if (result->sample_bytes) benchmark_add_condition(benchmark, sampling);
    add_paths(benchmark, result);
    result_free(result);
    return benchmark;
}
