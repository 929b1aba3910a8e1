#include "runner/compare/growth.h"

#include "base/order.h"

enum { GROWTHS_KEPT = 5, NOISE_PART = 100, NOTABLE_PART = 10 };

/* The functions that one side charges memory to, and those that it passes over for a caller. */
struct charging {
    GHashTable *charged, *passed_over;
};

static struct charging charging_of(const struct benchmark *benchmark) {
    struct charging charging = {g_hash_table_new(g_str_hash, g_str_equal),
                                g_hash_table_new(g_str_hash, g_str_equal)};
    for (guint i = 0; benchmark && i < benchmark->paths->len; i++) {
        const struct call_path *path = benchmark->paths->pdata[i];
        if (!path->charged_depth) continue;
        g_hash_table_add(charging.charged, path->frames[path->charged_depth - 1]);
        for (char **frame = path->frames + path->charged_depth; *frame; frame++)
            g_hash_table_add(charging.passed_over, *frame);
    }
    return charging;
}

/* A results file need not say what it charges. Then only the other side can tell that a frame is a library's.
 */
static guint inferred_depth(const struct call_path *path, const struct charging *other) {
    guint length = g_strv_length(path->frames);
    bool passes_over = false;
    for (guint depth = length; depth; depth--) {
        const char *function = path->frames[depth - 1];
        if (g_hash_table_contains(other->charged, function)) return passes_over ? depth : length;
        passes_over |= g_hash_table_contains(other->passed_over, function);
    }
    return length;
}

/* A wrapper may be recognised on one side only, and all that it allocates would then seem to have moved. */
static guint agreed_depth(const struct call_path *path, const struct charging *other) {
    if (!path->charged_depth) return inferred_depth(path, other);
    for (guint depth = path->charged_depth; depth; depth--) {
        const char *function = path->frames[depth - 1];
        if (g_hash_table_contains(other->charged, function) ||
            !g_hash_table_contains(other->passed_over, function))
            return depth;
    }
    return path->charged_depth;
}

static int by_falling_change(const void *left, const void *right) {
    const struct growth *a = left, *b = right;
    return a->change != b->change ? ORDER(b->change, a->change) : strcmp(a->function, b->function);
}

/* Takes `key`. */
static void add_change(GArray *growths, GHashTable *places, char *key, struct growth change) {
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
    g_hash_table_insert(places, key, GUINT_TO_POINTER(place ? place : growths->len + 1));
    if (!place) {
        g_array_append_val(growths, change);
        return;
    }
    struct growth *growth = &g_array_index(growths, struct growth, place - 1);
    growth->change = (int64_t)((uint64_t)growth->change + (uint64_t)change.change);
}

/* Paths that differ only below the charged function are one. */
static void add_side(GArray *paths, GHashTable *places, const struct benchmark *side,
                     const struct benchmark *other_side, enum gated_figure figure, bool is_base) {
    struct charging other = charging_of(other_side);
    for (guint i = 0; side && i < side->paths->len; i++) {
        const struct call_path *path = side->paths->pdata[i];
        guint depth = agreed_depth(path, &other);
        GString *key = g_string_new(NULL);
        for (guint n = 0; n < depth; n++) g_string_append_c(g_string_append(key, path->frames[n]), '\n');
        add_change(paths, places, g_string_free(key, FALSE),
                   (struct growth){path->frames[depth - 1], path->frames, depth,
                                   (int64_t)(is_base ? -path->value[figure] : path->value[figure])});
    }
    g_hash_table_unref(other.charged);
    g_hash_table_unref(other.passed_over);
}

static bool has_function(const GArray *growths, const char *function) {
    for (guint i = 0; i < growths->len; i++)
        if (!strcmp(g_array_index(growths, struct growth, i).function, function)) return true;
    return false;
}

/* With `functions`, only paths to those are kept: memory that has moved within a function is no growth. */
static void keep_largest(GArray *growths, const GArray *functions) {
    struct growth *all = (struct growth *)growths->data;
    guint kept = 0;
    for (guint i = 0; i < growths->len && kept < GROWTHS_KEPT && all[i].change > 0; i++)
        if ((!kept || all[i].change >= all->change / NOISE_PART) &&
            (!functions || has_function(functions, all[i].function)))
            all[kept++] = all[i];
    g_array_set_size(growths, kept);
}

void growth_find(const struct benchmark *base, const struct benchmark *head, enum gated_figure figure,
                 GArray **functions, GArray **paths) {
    *paths = g_array_new(FALSE, FALSE, sizeof(struct growth));
    *functions = g_array_new(FALSE, FALSE, sizeof(struct growth));
    /* Against a base without stacks, every path would seem to be new. */
    if (base && base->value[figure] && !base->paths->len) return;
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_side(*paths, places, head, base, figure, false);
    add_side(*paths, places, base, head, figure, true);
    g_array_sort(*paths, by_falling_change);
    g_hash_table_remove_all(places);
    for (guint i = 0; i < (*paths)->len; i++) {
        struct growth path = g_array_index(*paths, struct growth, i);
        add_change(*functions, places, g_strdup(path.function), path);
    }
    g_array_sort(*functions, by_falling_change);
    keep_largest(*functions, NULL);
    keep_largest(*paths, *functions);
}

/* A name in square brackets, such as a heap's free part, is no code that anyone can change. */
const struct growth *growth_cause(const GArray *functions) {
    const struct growth *all = (const struct growth *)functions->data;
    for (guint i = 0; i < functions->len && all[i].change >= all->change / NOTABLE_PART; i++)
        if (all[i].function[0] != '[' || !g_str_has_suffix(all[i].function, "]")) return &all[i];
    return functions->len ? all : NULL;
}
