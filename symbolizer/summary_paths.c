#include "symbolizer/summary_paths.h"

#include "base/order.h"
#include "symbolizer/analysis/blame.h"
#include "symbolizer/report/display.h"
#include "symbolizer/runtimes/classify.h"

#define OTHER_PATHS "[other call paths]"
#define LEFT_OUT "..."

enum {
    CALLEES_KEPT = 48,       /* below the charged function */
    CALLERS_KEPT = 48,       /* above it, whoever owns them */
    USER_CALLERS_KEPT = 400, /* and with the user's own beyond those */
    NAME_BYTES_MAX = 300
};

/* What is too small to be kept in one degree of detail is summed in the next. */
enum detail { DETAIL_WHOLE_PATH, DETAIL_CALLERS, DETAIL_FUNCTION, DETAIL_NONE };

static const guint paths_for_each_figure[] = {150, 50, 100, 1};

/* A package's file is known by its path in the package, and any other by its name. */
static const char *portable_file(const char *file) {
    const char *in_package = path_in_package(file);
    if (in_package) return in_package;
    return file[0] == '/' ? strrchr(file, '/') + 1 : file;
}

char *portable_name_with_file(const struct frame *frame) {
    g_autofree char *name = display_name(frame);
    return g_strdup_printf("%.*s (%s)", NAME_BYTES_MAX, name, portable_file(frame->file));
}

static char *portable_label(const struct frame *frame) {
    if (frame_is_unnamed(frame)) return g_strdup(frame->module);
    if (frame->kind != FRAME_NATIVE && frame->file) return portable_name_with_file(frame);
    g_autofree char *name = display_name(frame);
    return g_strndup(name, NAME_BYTES_MAX);
}

struct label {
    char *text;
    bool is_users;
};

static void clear_label(void *label) { g_free(((struct label *)label)->text); }

struct reducer {
    const struct result *result;
    struct stack_table *paths; /* its locations index `labels` */
    GArray *labels;
    GHashTable *label_ids;
    uint32_t *label_of; /* for each frame, its label's index plus one */
};

static uint32_t intern(struct reducer *reducer, const char *text, bool is_users) {
    if (!g_hash_table_contains(reducer->label_ids, text)) {
        struct label label = {g_strdup(text), is_users};
        g_array_append_val(reducer->labels, label);
        g_hash_table_insert(reducer->label_ids, label.text, GUINT_TO_POINTER(reducer->labels->len - 1));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(reducer->label_ids, text));
}

static uint32_t label_of(struct reducer *reducer, uint32_t index) {
    if (!reducer->label_of[index]) {
        const struct frame *frame = &g_array_index(reducer->result->frames, struct frame, index);
        g_autofree char *text = portable_label(frame);
        reducer->label_of[index] = intern(reducer, text, frame->owner == OWNER_USER) + 1;
    }
    return reducer->label_of[index] - 1;
}

static struct stack_node end_of(const struct reducer *reducer, uint32_t path) {
    return stack_table_nodes(reducer->paths)[path];
}

static uint32_t extend(struct reducer *reducer, uint32_t path, uint32_t label) {
    bool recurses = path && end_of(reducer, path).location == label;
    return recurses ? path : stack_table_add(reducer->paths, (struct stack_node){path, label, 0});
}

/* A path, and the part of it that ends in the function that it is charged to. */
struct route {
    uint32_t whole, charged;
};

/* The runtime's own frames vary with its version and its optimizer, so they are left out. */
static struct route *routes_of_nodes(struct reducer *reducer) {
    const struct result *result = reducer->result;
    struct route *routes = g_new0(struct route, result->nodes->len);
    for (guint i = 1; i < result->nodes->len; i++) {
        const struct call_node *node = &g_array_index(result->nodes, struct call_node, i);
        struct route *route = &routes[i];
        *route = routes[node->parent];
        if (frame_numbered(result, node->frame + 1)->owner == OWNER_RUNTIME) continue;
        uint32_t label = label_of(reducer, node->frame);
        route->whole = extend(reducer, route->whole, label);
        uint32_t site = result->blames[i].site;
        if (site && label_of(reducer, site - 1) == label) route->charged = route->whole;
    }
    return routes;
}

struct path_sum {
    struct route route; /* first, since it is the key */
    uint64_t value[FIGURE_COUNT];
    bool is_kept;
};

static guint hash_route(gconstpointer key) {
    const struct route *route = key;
    return route->whole * 31 + route->charged;
}

static gboolean same_route(gconstpointer a, gconstpointer b) { return !memcmp(a, b, sizeof(struct route)); }

static GHashTable *sums_new(void) { return g_hash_table_new_full(hash_route, same_route, g_free, NULL); }

static struct path_sum *sum_for(GHashTable *sums, struct route route) {
    struct path_sum *sum = g_hash_table_lookup(sums, &route);
    if (sum) return sum;
    sum = g_new(struct path_sum, 1);
    *sum = (struct path_sum){.route = route};
    g_hash_table_add(sums, sum);
    return sum;
}

static GHashTable *sum_sites(struct reducer *reducer) {
    const struct result *result = reducer->result;
    const struct call_node *nodes = (const struct call_node *)result->nodes->data;
    g_autofree struct route *routes = routes_of_nodes(reducer);
    GHashTable *sums = sums_new();
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        /* A stack of objects ends in a marker, which would stand for every function that makes any. */
        bool ends_in_marker = site->memory == MEMORY_OBJECTS || site->is_below_lost;
        uint32_t node = ends_in_marker && nodes[site->node].parent ? nodes[site->node].parent : site->node;
        struct route route = routes[node];
        /* A path holds one of the runtime's frames only if it has no other. */
        if (!route.whole && node)
            route.whole = extend(reducer, STACK_ROOT, label_of(reducer, nodes[node].frame));
        if (!route.charged) route.charged = route.whole;
        struct path_sum *sum = sum_for(sums, route);
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            if (result_has_figure(result, figure))
                sum->value[figure] += site->value[gated_figures[figure].metric];
    }
    return sums;
}

static struct route coarsen(struct reducer *reducer, struct route route, enum detail detail) {
    uint32_t path = route.charged;
    if (detail == DETAIL_NONE || !path) return (struct route){0};
    if (detail == DETAIL_FUNCTION)
        path = extend(reducer, extend(reducer, STACK_ROOT, intern(reducer, OTHER_PATHS, false)),
                      end_of(reducer, path).location);
    return (struct route){path, path};
}

/* One `...` stands for each run of frames that are left out. */
static void add_frame(GPtrArray *frames, const char *text, bool is_kept) {
    if (is_kept || !frames->len || strcmp(frames->pdata[frames->len - 1], LEFT_OUT) != 0)
        g_ptr_array_add(frames, g_strdup(is_kept ? text : LEFT_OUT));
}

static struct call_path *make_path(const struct reducer *reducer, const struct path_sum *sum) {
    const struct label *labels = (const struct label *)reducer->labels->data;
    g_autoptr(GPtrArray) frames = g_ptr_array_new(); /* innermost first */
    guint callees = 0;
    for (uint32_t at = sum->route.whole; at != sum->route.charged; at = end_of(reducer, at).parent) callees++;
    uint32_t at = sum->route.whole;
    for (; callees; callees--, at = end_of(reducer, at).parent)
        add_frame(frames, labels[end_of(reducer, at).location].text, callees <= CALLEES_KEPT);
    guint below = frames->len;
    for (; at; at = end_of(reducer, at).parent) {
        const struct label *label = &labels[end_of(reducer, at).location];
        add_frame(frames, label->text,
                  frames->len - below < (label->is_users ? USER_CALLERS_KEPT : CALLERS_KEPT));
    }
    if (!frames->len) add_frame(frames, OTHER_PATHS, true);

    struct call_path *path = g_new(struct call_path, 1);
    *path = (struct call_path){g_new0(char *, frames->len + 1), frames->len - below, {0}};
    for (guint i = 0; i < frames->len; i++) path->frames[i] = frames->pdata[frames->len - 1 - i];
    memcpy(path->value, sum->value, sizeof path->value);
    return path;
}

static int by_falling_value(const void *left, const void *right, void *figure) {
    const struct path_sum *a = *(struct path_sum *const *)left, *b = *(struct path_sum *const *)right;
    uint64_t x = a->value[GPOINTER_TO_INT(figure)], y = b->value[GPOINTER_TO_INT(figure)];
    if (x != y) return ORDER(y, x);
    return a->route.whole != b->route.whole ? ORDER(a->route.whole, b->route.whole)
                                            : ORDER(a->route.charged, b->route.charged);
}

/* Adds the largest sums to `paths`, and returns the rest in less detail. */
static GHashTable *keep_largest(struct reducer *reducer, GHashTable *sums, enum detail detail,
                                GPtrArray *paths) {
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, sums);
    for (void *sum; g_hash_table_iter_next(&each, &sum, NULL);) g_ptr_array_add(sorted, sum);
    for (int figure = FIGURE_COUNT; figure-- > 0;) {
        g_ptr_array_sort_with_data(sorted, by_falling_value, GINT_TO_POINTER(figure));
        for (guint i = 0; i < MIN(sorted->len, paths_for_each_figure[detail]); i++) {
            struct path_sum *sum = sorted->pdata[i];
            sum->is_kept |= sum->value[figure] && (sum->route.whole || detail == DETAIL_NONE);
        }
    }
    GHashTable *rest = sums_new();
    for (guint i = 0; i < sorted->len; i++) {
        const struct path_sum *sum = sorted->pdata[i];
        if (sum->is_kept) g_ptr_array_add(paths, make_path(reducer, sum));
        if (sum->is_kept || detail == DETAIL_NONE) continue;
        struct path_sum *coarse = sum_for(rest, coarsen(reducer, sum->route, detail + 1));
        for (int figure = 0; figure < FIGURE_COUNT; figure++) coarse->value[figure] += sum->value[figure];
    }
    return rest;
}

void call_path_free(void *path) {
    g_strfreev(((struct call_path *)path)->frames);
    g_free(path);
}

GPtrArray *summary_paths(const struct result *result) {
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(struct label));
    g_array_set_clear_func(labels, clear_label);
    g_autoptr(GHashTable) label_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree uint32_t *known = g_new0(uint32_t, result->frames->len + 1);
    struct reducer reducer = {result, stack_table_new(), labels, label_ids, known};
    GPtrArray *paths = g_ptr_array_new_with_free_func(call_path_free);
    g_autoptr(GHashTable) sums = sum_sites(&reducer);
    for (enum detail detail = DETAIL_WHOLE_PATH; detail <= DETAIL_NONE; detail++) {
        GHashTable *rest = keep_largest(&reducer, sums, detail, paths);
        g_hash_table_unref(sums);
        sums = rest;
    }
    stack_table_free(reducer.paths);
    return paths;
}
