#include "symbolizer/analysis/call_tree.h"

#include "base/error.h"
#include "common/hash.h"

/*
 * The default view hides the runtime's native frames above and between script frames. Whether one is below
 * the last script frame is not known until the stack ends, so each stack has a place in the tree for both
 * cases.
 */
struct place {
    uint32_t as_end;    /* if no script frame follows */
    uint32_t as_caller; /* if one does */
    uint32_t base;      /* what the thread's own frames hang from: the call that it works for, or the root */
};

struct builder {
    struct result *result;
    struct stack_table *tree; /* its locations are frames of the result */
    struct namer *namer;
    bool all_frames;
    uint32_t import_frame, pool_frame;
};

static uint32_t child(struct builder *builder, uint32_t parent, uint32_t frame) {
    return stack_table_add(builder->tree, (struct stack_node){parent, frame, 0});
}

/* Which of its two places a node is needed in. */
enum { AS_END = 1, AS_CALLER = 2 };

static bool ends_in(const struct builder *builder, uint32_t node, uint32_t frame) {
    return node != STACK_ROOT && stack_table_nodes(builder->tree)[node].location == frame;
}

static struct place both(struct place from, uint32_t node) { return (struct place){node, node, from.base}; }

static struct place new_root(struct builder *builder, struct place from, const char *label) {
    return both(from, child(builder, from.base, namer_marker(builder->namer, label)));
}

static struct place descend(struct builder *builder, struct place place, struct named_frame named,
                            uint8_t needs) {
    if (builder->all_frames) return (struct place){child(builder, place.as_end, named.frame), 0, STACK_ROOT};
    switch (named.role) {
    case ROLE_PLUMBING:
        return place;
    case ROLE_IMPORT:
        return both(place, ends_in(builder, place.as_caller, builder->import_frame)
                               ? place.as_caller
                               : child(builder, place.as_caller, builder->import_frame));
    case ROLE_POOL_THREAD:
        return both(place, child(builder, place.base, builder->pool_frame));
    case ROLE_ENGINE_THREAD:
        return new_root(builder, place, named.runtime->background_root);
    default:
        break;
    }
    /* A copy, as a new marker can move the frames. */
    struct frame frame = g_array_index(builder->result->frames, struct frame, named.frame);
    if (frame.kind == FRAME_SCRIPT) return both(place, child(builder, place.as_caller, named.frame));
    if (ends_in(builder, place.as_end, builder->pool_frame)) {
        const char *root = pool_work_root(frame.name);
        if (!root) return place;
        place = new_root(builder, place, root);
    }
    if (needs & AS_END) place.as_end = child(builder, place.as_end, named.frame);
    if ((needs & AS_CALLER) && (frame.kind == FRAME_MARKER || frame.owner != OWNER_RUNTIME))
        place.as_caller = child(builder, place.as_caller, named.frame);
    return place;
}

static uint8_t *find_needs(const struct result *result, const struct stack_table *stacks,
                           struct namer *namer) {
    const struct stack_node *nodes = stack_table_nodes(stacks);
    uint8_t *needs = g_new0(uint8_t, stack_table_count(stacks));
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        needs[site->node] |= site->memory == MEMORY_OBJECTS ? AS_CALLER : AS_END;
    }
    for (uint32_t id = stack_table_count(stacks); --id > 0;)
        if (needs[id])
            needs[nodes[id].parent] |= nodes[id].location == MARKER_WORK || namer_is_script(namer, &nodes[id])
                                           ? AS_CALLER
                                           : needs[id];
    return needs;
}

static void take_nodes(struct result *result, const struct stack_table *tree) {
    g_array_set_size(result->nodes, stack_table_count(tree));
    for (uint32_t id = 1; id < stack_table_count(tree); id++) {
        const struct stack_node *node = &stack_table_nodes(tree)[id];
        g_array_index(result->nodes, struct call_node, id) = (struct call_node){node->parent, node->location};
    }
}

void call_tree_build(struct result *result, const struct stack_table *stacks, struct namer *namer,
                     bool all_frames) {
    struct builder builder = {result,
                              stack_table_new(),
                              namer,
                              all_frames,
                              namer_marker(namer, "[import]"),
                              namer_marker(namer, "[thread pool]")};
    g_autofree uint8_t *needs = find_needs(result, stacks, namer);
    struct place *places = g_new0(struct place, stack_table_count(stacks));
    for (uint32_t id = 1; id < stack_table_count(stacks); id++) {
        if (!needs[id]) continue;
        const struct stack_node *node = &stack_table_nodes(stacks)[id];
        size_t count;
        const struct named_frame *frames = namer_frames(namer, node, &count);
        places[id] = places[node->parent];
        /* How the runtime handed the work over says nothing about it. */
        if (node->location == MARKER_WORK && !all_frames)
            places[id].base = places[id].as_end = places[id].as_caller;
        for (size_t i = 0; i < count; i++) places[id] = descend(&builder, places[id], frames[i], needs[id]);
    }
    for (guint i = 0; i < result->sites->len; i++) {
        struct site *site = &g_array_index(result->sites, struct site, i);
        struct place place = places[site->node];
        site->node = place.as_end;
        if (site->memory != MEMORY_OBJECTS) continue;
        /* How the runtime found room for an object says nothing about it. */
        uint32_t maker = all_frames ? place.as_end : place.as_caller;
        /* The runtime imports its own modules as it starts. */
        if (ends_in(&builder, maker, builder.import_frame) && !stack_table_nodes(builder.tree)[maker].parent)
            maker = STACK_ROOT;
        site->node =
            child(&builder, maker, namer_marker(namer, maker ? OBJECTS_MARKER : RUNTIMES_OBJECTS_MARKER));
    }
    g_free(places);
    take_nodes(result, builder.tree);
    if (stack_table_refused(stacks) || stack_table_refused(builder.tree))
        warn(result->warnings,
             "The run has more distinct frames than the limit of 134 million, so some stacks lack their "
             "innermost "
             "frames. Choose a part of it with --pid or --to.");
    stack_table_free(builder.tree);
}
