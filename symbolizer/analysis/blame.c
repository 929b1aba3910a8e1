#include "symbolizer/analysis/blame.h"

#include <string.h>

#include "base/matching.h"
#include "symbolizer/analysis/wrappers.h"
#include "symbolizer/runtimes/classify.h"

const struct frame no_stack_frame = {
    .label = "[no stack]", .name = "[no stack]", .kind = FRAME_MARKER, .owner = OWNER_RUNTIME};

/*
 * A stack is charged to its innermost frame of the highest rank. Functions take three, by owner. A root that
 * names a kind of background work says more than the runtime's functions under it.
 */
enum rank {
    RANK_NO_FRAME,
    RANK_MARKER,
    RANK_WRAPPER,
    RANK_NATIVE,
    RANK_WORK = RANK_NATIVE + 1,
    RANK_SCRIPT = RANK_NATIVE + 3
};

static uint8_t rank_frame(const struct frame *frame) {
    int closeness = frame->owner == OWNER_USER ? 2 : frame->owner == OWNER_LIBRARY ? 1 : 0;
    if (frame->kind == FRAME_MARKER)
        return g_str_has_prefix(frame->name, "[thread pool") ? RANK_WORK : RANK_MARKER;
    if (frame->is_wrapper) return RANK_WRAPPER;
    return (frame->kind == FRAME_NATIVE ? RANK_NATIVE : RANK_SCRIPT) + closeness;
}

const struct frame *frame_numbered(const struct result *result, uint32_t number) {
    return number ? &g_array_index(result->frames, struct frame, number - 1) : &no_stack_frame;
}

static guint hash_place(gconstpointer key) {
    const struct frame *frame = key;
    return g_str_hash(frame->label) * 31 + frame->line;
}

static gboolean same_place(gconstpointer left, gconstpointer right) {
    const struct frame *a = left, *b = right;
    return a->line == b->line && strcmp(a->label, b->label) == 0 && g_strcmp0(a->file, b->file) == 0 &&
           (a->file || g_strcmp0(a->module, b->module) == 0);
}

/* For each frame, the last that reads the same: an inline function has a copy in every module. */
static uint32_t *number_places(const struct result *result) {
    uint32_t *places = g_new0(uint32_t, (size_t)result->frames->len + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_place, same_place);
    for (uint32_t i = result->frames->len; i > 0; i--) {
        gpointer frame = (gpointer)frame_numbered(result, i);
        places[i] = GPOINTER_TO_UINT(g_hash_table_lookup(seen, frame));
        if (places[i]) continue;
        places[i] = i;
        g_hash_table_insert(seen, frame, GUINT_TO_POINTER(i));
    }
    return places;
}

void add_shared_places(struct result *result) {
    g_autofree uint32_t *places = number_places(result);
    g_autofree bool *is_shared = g_new0(bool, (size_t)result->frames->len + 1);
    for (uint32_t i = 1, count = result->frames->len; i <= count; i++) {
        struct frame place = *frame_numbered(result, places[i]);
        if (is_shared[places[i]] || !g_strcmp0(place.module, frame_numbered(result, i)->module)) continue;
        is_shared[places[i]] = true;
        place.module = NULL;
        g_array_append_val(result->frames, place);
    }
}

/* As in `rows.map((row) => ({ row }))`, which is one place to its reader. */
static bool is_callback_on_same_line(const struct frame *frame, const struct frame *caller) {
    return frame->language && frame->line && frame->line == caller->line &&
           !g_strcmp0(frame->file, caller->file) &&
           matches_pattern(frame->name, frame->language->anonymous_names);
}

static void mark_bookkeeping(struct result *result) {
    g_autofree bool *is_bookkeeper = g_new0(bool, (size_t)result->frames->len + 1);
    for (guint i = 0; i < result->frames->len; i++)
        is_bookkeeper[i] = is_heap_bookkeeper(g_array_index(result->frames, struct frame, i).name);
    for (guint i = 1; i < result->nodes->len; i++) {
        const struct call_node *node = &g_array_index(result->nodes, struct call_node, i);
        result->blames[i].is_bookkeeping =
            g_array_index(result->frames, struct frame, node->frame).kind == FRAME_NATIVE &&
            (is_bookkeeper[node->frame] || result->blames[node->parent].is_bookkeeping);
    }
}

/* Each is derived from its parent's, so that no stack is walked. */
void blame_nodes(struct result *result) {
    g_autofree uint32_t *places = number_places(result);
    g_autofree uint8_t *ranks = g_new0(uint8_t, (size_t)result->frames->len + 1);
    g_autofree bool *is_entry = g_new0(bool, (size_t)result->frames->len + 1);
    for (uint32_t i = 1; i <= result->frames->len; i++) {
        ranks[i] = rank_frame(frame_numbered(result, i));
        is_entry[i] = ranks[i] == RANK_WRAPPER && is_allocator_entry(frame_numbered(result, i));
    }

    g_autofree bool *in_allocator = g_new0(bool, result->nodes->len);
    g_free(result->blames);
    struct blame *charges = result->blames = g_new0(struct blame, result->nodes->len);
    for (uint32_t i = 1; i < result->nodes->len; i++) {
        const struct call_node *node = &g_array_index(result->nodes, struct call_node, i);
        uint32_t frame = places[node->frame + 1];
        charges[i] = charges[node->parent];
        bool is_inside = in_allocator[node->parent] && ranks[frame] < RANK_SCRIPT;
        in_allocator[i] = is_inside || is_entry[frame];
        if (is_inside) continue;
        if (is_callback_on_same_line(frame_numbered(result, frame), frame_numbered(result, charges[i].site)))
            charges[i].allocator = 0;
        else if (ranks[frame] >= ranks[charges[i].site])
            charges[i] = (struct blame){.site = frame};
        else if (ranks[frame] >= RANK_SCRIPT)
            charges[i].allocator = 0; /* the native frames so far only called this script */
        else if (ranks[frame] >= RANK_NATIVE)
            charges[i].allocator = frame;
    }
    if (result->object_sample_bytes) mark_bookkeeping(result);
}
