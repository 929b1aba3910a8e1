/* Reduces a run to its figures and its largest call paths. */
#include "base/order.h"
#include "symbolizer/analysis/whole_run.h"
#include "symbolizer/recorded_run.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/top_sites.h"
#include "symbolizer/runtimes/classify.h"

#define OTHER_PATHS "[other call paths]"

enum {
    HIDDEN_BYTES_MIN = 16 << 20,
    HIDDEN_PART = 4,
    LINES_FOR_EACH_FIGURE = 20,
    PATHS_FOR_EACH_FIGURE = 150,
    FRAMES_KEPT = 48,
    NAME_BYTES_MAX = 300
};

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
    uint64_t value[FIGURE_COUNT];
    uint32_t path;
    bool kept;
};

static int by_falling_value(const void *a, const void *b, void *figure) {
    uint64_t x = ((const struct path_sum *)a)->value[GPOINTER_TO_INT(figure)],
             y = ((const struct path_sum *)b)->value[GPOINTER_TO_INT(figure)];
    return ORDER(y, x);
}

/* A census gives one figure, and any other recording the rest. */
static bool has_figure(const struct result *result, enum gated_figure figure) {
    return result->only_objects == (figure == FIGURE_OBJECTS);
}

static uint64_t figure_of(const struct result *result, const uint64_t value[METRIC_COUNT],
                          enum gated_figure figure) {
    return has_figure(result, figure) ? value[gated_figures[figure].metric] : 0;
}

static GArray *sum_paths(struct reducer *reducer) {
    g_autofree uint32_t *path_of = paths_of_nodes(reducer);
    GArray *sums = g_array_new(FALSE, TRUE, sizeof(struct path_sum));
    for (guint i = 0; i < reducer->result->sites->len; i++) {
        const struct site *site = &g_array_index(reducer->result->sites, struct site, i);
        /* A stack of objects ends in a marker, which would stand for every function that makes any. */
        uint32_t caller = g_array_index(reducer->result->nodes, struct call_node, site->node).parent;
        uint32_t node =
                     (site->memory == MEMORY_OBJECTS || site->is_below_lost) && caller ? caller : site->node,
                 path = path_of[node];
        if (!path && node)
            path = extend(reducer, STACK_ROOT,
                          g_array_index(reducer->result->nodes, struct call_node, node).frame);
        if (path >= sums->len) g_array_set_size(sums, path + 1);
        struct path_sum *sum = &g_array_index(sums, struct path_sum, path);
        sum->path = path;
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            sum->value[figure] += figure_of(reducer->result, site->value, figure);
    }
    for (int figure = FIGURE_COUNT; figure-- > 0;) {
        g_array_sort_with_data(sums, by_falling_value, GINT_TO_POINTER(figure));
        for (guint i = 0; i < MIN(sums->len, PATHS_FOR_EACH_FIGURE); i++) {
            struct path_sum *sum = &g_array_index(sums, struct path_sum, i);
            sum->kept |= sum->value[figure] && sum->path;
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

static void add_path(struct run_summary *summary, const struct reducer *reducer, const struct path_sum *sum) {
    struct call_path *path = g_new(struct call_path, 1);
    path->frames = frames_of(reducer, sum->path);
    memcpy(path->value, sum->value, sizeof path->value);
    g_ptr_array_add(summary->paths, path);
}

static void add_paths(struct run_summary *summary, const struct result *result) {
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) label_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree uint32_t *known = g_new0(uint32_t, result->frames->len + 1);
    struct reducer reducer = {result, stack_table_new(), labels, label_ids, known};
    g_autoptr(GArray) sums = sum_paths(&reducer);
    struct path_sum rest = {0};
    for (guint i = 0; i < sums->len; i++) {
        const struct path_sum *sum = &g_array_index(sums, struct path_sum, i);
        if (sum->kept) add_path(summary, &reducer, sum);
        for (int figure = 0; !sum->kept && figure < FIGURE_COUNT; figure++)
            rest.value[figure] += sum->value[figure];
    }
    if (rest.value[FIGURE_ALLOCATIONS] || rest.value[FIGURE_OBJECTS] || rest.value[FIGURE_RESIDENT] ||
        rest.value[FIGURE_LOST])
        add_path(summary, &reducer, &rest);
    stack_table_free(reducer.paths);
}

static void clear_line(void *line) { g_free(((struct heavy_line *)line)->function); }

GArray *heavy_lines_new(void) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct heavy_line));
    g_array_set_clear_func(lines, clear_line);
    return lines;
}

static void add_lines(struct run_summary *summary, const struct result *result) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        g_autoptr(GArray) sites = has_figure(result, figure)
                                      ? top_sites(result, gated_figures[figure].metric, LINES_FOR_EACH_FIGURE)
                                      : NULL;
        for (guint i = 0; sites && i < sites->len; i++) {
            const struct top_site *site = &g_array_index(sites, struct top_site, i);
            if (!site->frame->line || !site->frame->file) continue;
            g_autofree char *name = display_name(site->frame);
            struct heavy_line line = {
                g_strdup_printf("%.*s (%s)", NAME_BYTES_MAX, name, portable_file(site->frame->file)),
                site->frame->line, figure, site->value};
            g_array_append_val(summary->lines, line);
        }
    }
}

static bool hides_blocks(const struct result *result) {
    uint64_t hidden =
        result->resident.parts[RESIDENT_UNSEEN_BLOCKS] + result->resident.parts[RESIDENT_UNKNOWN];
    return hidden > HIDDEN_BYTES_MIN && hidden > result->total[METRIC_RESIDENT] / HIDDEN_PART;
}

void call_path_free(void *path) {
    g_strfreev(((struct call_path *)path)->frames);
    g_free(path);
}

struct run_summary *run_summary_new(struct recorded_run *run, const char *region, enum summary_kind kind,
                                    GError **error) {
    struct analysis_options options = {.region = region,
                                       .memory = kind == SUMMARY_OF_CENSUS ? COUNT_OBJECTS : COUNT_ALL,
                                       .with_resident = kind != SUMMARY_OF_CENSUS,
                                       .with_retainers = kind != SUMMARY_OF_CENSUS,
                                       .keeps_pages_whole = kind == SUMMARY_WITHOUT_OBJECTS};
    struct result *result = analyse(run->profile, run->store, &options, error);
    if (!result) return NULL;
    struct run_summary *summary = g_new(struct run_summary, 1);
    *summary = (struct run_summary){
        .events_lost = result->quality.events_lost,
        .has_objects = result->object_sample_bytes != 0,
        .has_resident = result->resident.is_measured,
        .why_no_lost = g_strdup(result->retention.why_no_lost),
        .has_lost = result->retention.has_lost,
        .hides_blocks = hides_blocks(result),
        .lines = heavy_lines_new(),
        .sample_bytes = result->sample_bytes,
        .warnings = g_ptr_array_ref(result->warnings),
        .omissions = g_ptr_array_ref(result->omissions),
        .runtimes = g_ptr_array_new_with_free_func(g_free),
        .paths = g_ptr_array_new_with_free_func(call_path_free),
    };
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        summary->total[figure] = figure_of(result, result->total, figure);
    for (guint i = 0; i < run->profile->runtimes->len; i++)
        g_ptr_array_add(summary->runtimes, g_strdup(run->profile->runtimes->pdata[i]));
    add_paths(summary, result);
    add_lines(summary, result);
    result_free(result);
    return summary;
}

void run_summary_free(struct run_summary *summary) {
    g_ptr_array_unref(summary->warnings);
    g_ptr_array_unref(summary->omissions);
    g_ptr_array_unref(summary->runtimes);
    g_ptr_array_unref(summary->paths);
    g_array_unref(summary->lines);
    g_free(summary->why_no_lost);
    g_free(summary);
}
