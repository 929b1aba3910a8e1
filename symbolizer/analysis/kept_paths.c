#include "symbolizer/analysis/kept_paths.h"

#include "base/wide_keys.h"
#include "symbolizer/analysis/blame.h"
#include "symbolizer/analysis/charge.h"
#include "symbolizer/symbols/native.h"

enum { DEPTH_MAX = 32 };

struct lost_bytes {
    uint64_t heads, below;
};

struct kept_paths {
    struct result *result;
    /* The labels are the result's strings, each once, and are numbered here from 1. */
    GPtrArray *labels;
    GHashTable *label_numbers;
    uint32_t *block_labels;  /* by place */
    GHashTable *extended;    /* from a path and a label to a path */
    GHashTable *holdings;    /* from a path and a place to an index plus one */
    struct lost_bytes *lost; /* by site */
    guint site_count;
};

struct kept_paths *kept_paths_new(struct result *result) {
    blame_nodes(result);
    struct kept_paths *paths = g_new(struct kept_paths, 1);
    *paths = (struct kept_paths){result,
                                 g_ptr_array_new(),
                                 g_hash_table_new(g_str_hash, g_str_equal),
                                 g_new0(uint32_t, result->frames->len + 1),
                                 wide_key_table_new(),
                                 wide_key_table_new(),
                                 g_new0(struct lost_bytes, result->sites->len + 1),
                                 result->sites->len};
    g_ptr_array_add(paths->labels, NULL);
    return paths;
}

static uint32_t number_of(struct kept_paths *paths, const char *label) {
    if (!label) return 0;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(paths->label_numbers, label));
    if (number) return number;
    char *kept = g_string_chunk_insert(paths->result->strings, label);
    g_hash_table_insert(paths->label_numbers, kept, GUINT_TO_POINTER(paths->labels->len));
    g_ptr_array_add(paths->labels, kept);
    return paths->labels->len - 1;
}

static const struct path_step *step_at(const struct kept_paths *paths, uint32_t path) {
    return &g_array_index(paths->result->retention.steps, struct path_step, path);
}

/* A path that takes the same two steps again is going along a chain, and so is where it was the first time.
 */
static uint32_t make_path(struct kept_paths *paths, uint32_t path, const char *label) {
    const char *last = step_at(paths, path)->label;
    if (label == last) return path;
    uint32_t depth = 0;
    for (uint32_t above = path; above; above = step_at(paths, above)->parent, depth++)
        if (step_at(paths, above)->label == label &&
            step_at(paths, step_at(paths, above)->parent)->label == last)
            return above;
    if (depth == DEPTH_MAX) return path;
    return g_array_append_vals(paths->result->retention.steps, &(struct path_step){path, label}, 1)->len - 1;
}

static uint32_t extend(struct kept_paths *paths, uint32_t path, uint32_t label) {
    if (!label) return path;
    void *key = (void *)((uint64_t)path << 32 | label), *known = g_hash_table_lookup(paths->extended, key);
    if (!known)
        g_hash_table_insert(paths->extended, key,
                            known = GUINT_TO_POINTER(make_path(paths, path, paths->labels->pdata[label])));
    return GPOINTER_TO_UINT(known);
}

static uint32_t place_of(const struct kept_paths *paths, uint32_t site) {
    const struct result *result = paths->result;
    return site == NO_SITE ? 0 : result->blames[g_array_index(result->sites, struct site, site).node].site;
}

static uint32_t label_of_block(struct kept_paths *paths, uint32_t place) {
    if (paths->block_labels[place]) return paths->block_labels[place];
    const struct frame *frame = place ? &g_array_index(paths->result->frames, struct frame, place - 1) : NULL;
    g_autofree char *name = !frame                        ? NULL
                            : frame->kind == FRAME_NATIVE ? native_name_shorten(frame->name)
                                                          : g_strdup(frame->name);
    g_autofree char *label = name ? g_strconcat("block from ", name, NULL) : g_strdup("block");
    return paths->block_labels[place] = number_of(paths, label);
}

static void hold(struct kept_paths *paths, const struct joined_step *step, uint32_t path) {
    bool is_lost = step->kind >= STEP_LOST_HEAD && !step->was_freed_later;
    if (step->was_freed_later) path = extend(paths, 0, number_of(paths, NO_REFERENCE));
    if (is_lost)
        *(step->kind == STEP_LOST_HEAD ? &paths->lost[step->site].heads : &paths->lost[step->site].below) +=
            step->bytes;
    GArray *holdings = paths->result->retention.holdings;
    struct holding holding = {place_of(paths, step->site), path, 0, is_lost, false};
    void *key = (void *)((uint64_t)path << 32 | holding.place);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(paths->holdings, key));
    if (!number)
        g_hash_table_insert(paths->holdings, key,
                            GUINT_TO_POINTER(number = g_array_append_val(holdings, holding)->len));
    struct holding *found = &g_array_index(holdings, struct holding, number - 1);
    found->bytes += step->bytes;
    found->is_estimate |=
        site_sample_bytes(paths->result, &g_array_index(paths->result->sites, struct site, step->site)) != 0;
}

/* An object that has a name shows its type only in the paths that go on through it. */
struct position {
    uint32_t path, pending_type;
};

void kept_paths_add(struct kept_paths *paths, const GArray *steps, const GPtrArray *labels) {
    g_autofree uint32_t *numbers = g_new0(uint32_t, labels->len);
    for (guint i = 1; i < labels->len; i++) numbers[i] = number_of(paths, labels->pdata[i]);
    g_autofree struct position *positions = g_new0(struct position, steps->len);
    for (guint i = 1; i < steps->len; i++) {
        const struct joined_step *step = &g_array_index(steps, struct joined_step, i);
        uint32_t edge = numbers[step->edge], type = numbers[step->type];
        if (!type && (step->kind == STEP_BLOCK || step->kind >= STEP_LOST_HEAD))
            type = label_of_block(paths, place_of(paths, step->site));
        struct position *position = &positions[i];
        *position = positions[step->parent];
        if (edge || type)
            *position = (struct position){
                extend(paths, extend(paths, position->path, position->pending_type), edge ? edge : type),
                edge ? type : 0};
        if (step->site != NO_SITE && step->bytes && position->path) hold(paths, step, position->path);
    }
}

/* What hangs on a lost block gets a frame of its own, so that every format shows it apart. */
static void give_lost(struct kept_paths *paths, guint index, uint32_t marker) {
    struct result *result = paths->result;
    struct lost_bytes lost = paths->lost[index];
    struct site *site = &g_array_index(result->sites, struct site, index);
    site->value[METRIC_LOST] = lost.heads;
    uint32_t process = g_array_index(result->threads, struct result_thread, site->thread).process;
    g_array_index(result->processes, struct result_process, process).total[METRIC_LOST] +=
        lost.heads + lost.below;
    result->total[METRIC_LOST] += lost.heads + lost.below;
    result->retention.lost_below += lost.below;
    if (!lost.below) return;
    struct site below = {
        .node = g_array_append_vals(result->nodes, &(struct call_node){site->node, marker}, 1)->len - 1,
        .thread = site->thread,
        .memory = site->memory,
        .is_below_lost = true,
        .value = {[METRIC_LOST] = lost.below}};
    g_array_append_val(result->sites, below);
}

void kept_paths_finish(struct kept_paths *paths, struct namer *namer) {
    struct result *result = paths->result;
    for (guint i = 0; result->retention.has_lost && i < paths->site_count; i++)
        if (paths->lost[i].heads || paths->lost[i].below)
            give_lost(paths, i, namer_marker(namer, BELOW_LOST_MARKER));
    if (result->history) g_array_set_size(result->history->details, result->sites->len);
    g_ptr_array_unref(paths->labels);
    g_hash_table_unref(paths->label_numbers);
    g_free(paths->block_labels);
    g_hash_table_unref(paths->extended);
    g_hash_table_unref(paths->holdings);
    g_free(paths->lost);
    g_free(paths);
}
