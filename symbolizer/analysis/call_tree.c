#include "symbolizer/analysis/call_tree.h"

#include "common/hash.h"

/*
 * The default view hides the runtime's native frames above and between script frames. Whether one is below
 * the last script frame is not known until the stack ends, so each stack has a place in the tree for both
 * cases.
 */
struct place {
    uint32_t as_end;    /* if no script frame follows */
    uint32_t as_caller; /* if one does */
};

struct builder {
    struct result *result;
    struct stack_table *tree; /* its locations are frames of the result */
    bool all_frames;
};

static uint32_t child(struct builder *builder, uint32_t parent, uint32_t frame) {
    return stack_table_add(builder->tree, (struct stack_node){parent, frame, 0});
}

static struct place descend(struct builder *builder, struct place place, struct named_frame named,
                            bool leads_to_script) {
    const struct frame *frame = &g_array_index(builder->result->frames, struct frame, named.frame);
    if (builder->all_frames) return (struct place){child(builder, place.as_end, named.frame), 0};
    if (named.is_plumbing) return place;
    if (frame->kind == FRAME_JS || frame->kind == FRAME_PYTHON) {
        uint32_t node = child(builder, place.as_caller, named.frame);
        return (struct place){node, node};
    }
    place.as_end = child(builder, place.as_end, named.frame);
    if (leads_to_script && (frame->kind == FRAME_MARKER || frame->owner != OWNER_RUNTIME))
        place.as_caller = child(builder, place.as_caller, named.frame);
    return place;
}

enum { USED = 1, LEADS_TO_SCRIPT = 2 };

static uint8_t *mark_used(const struct result *result, const struct stack_table *stacks,
                          const struct namer *namer) {
    const struct stack_node *nodes = stack_table_nodes(stacks);
    uint8_t *marks = g_new0(uint8_t, stack_table_count(stacks));
    for (guint i = 0; i < result->sites->len; i++)
        marks[g_array_index(result->sites, struct site, i).node] = USED;
    for (uint32_t id = stack_table_count(stacks); --id > 0;) {
        if (marks[id] && namer && namer_is_generated(namer, &nodes[id])) marks[id] |= LEADS_TO_SCRIPT;
        marks[nodes[id].parent] |= marks[id];
    }
    return marks;
}

static void keep_used_nodes(struct result *result, const struct stack_table *tree) {
    g_autofree uint8_t *marks = mark_used(result, tree, NULL);
    g_autofree uint32_t *kept_as = g_new0(uint32_t, stack_table_count(tree));
    for (uint32_t id = 1; id < stack_table_count(tree); id++) {
        if (!marks[id]) continue;
        const struct stack_node *node = &stack_table_nodes(tree)[id];
        struct call_node call = {kept_as[node->parent], node->location};
        kept_as[id] = g_array_append_val(result->nodes, call)->len - 1;
    }
    for (guint i = 0; i < result->sites->len; i++) {
        struct site *site = &g_array_index(result->sites, struct site, i);
        site->node = kept_as[site->node];
    }
}

void call_tree_build(struct result *result, const struct stack_table *stacks, struct namer *namer,
                     bool all_frames) {
    struct builder builder = {result, stack_table_new(), all_frames};
    g_autofree uint8_t *marks = mark_used(result, stacks, namer);
    struct place *places = g_new0(struct place, stack_table_count(stacks));
    for (uint32_t id = 1; id < stack_table_count(stacks); id++) {
        if (!marks[id]) continue;
        const struct stack_node *node = &stack_table_nodes(stacks)[id];
        size_t count;
        const struct named_frame *frames = namer_frames(namer, node, &count);
        places[id] = places[node->parent];
        for (size_t i = 0; i < count; i++)
            places[id] = descend(&builder, places[id], frames[i], marks[id] & LEADS_TO_SCRIPT);
    }
    for (guint i = 0; i < result->sites->len; i++) {
        struct site *site = &g_array_index(result->sites, struct site, i);
        site->node = places[site->node].as_end;
    }
    g_free(places);
    keep_used_nodes(result, builder.tree);
    stack_table_free(builder.tree);
}
