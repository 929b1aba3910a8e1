#include "preload/runtimes/node/v8_references.h"

#include "common/text.h"
#include "preload/runtimes/node/v8_recent_functions.h"
#include "preload/runtimes/node/v8_words.h"

enum name_use { AS_VARIABLE, AS_PROPERTY, AS_CLASS, AS_FUNCTION, AS_CLOSURE, NAME_USE_BITS = 3 };

enum { STRING_HEADER_BYTES_MAX = 40 };

bool v8_is_context(const struct v8_node *node) { return node && text_after(node->name, "system / Context"); }

bool v8_is_native_context(const struct v8_node *node) {
    return node && node->type == V8_HIDDEN && text_after(node->name, "system / NativeContext");
}

bool v8_search_begin(struct v8_search *search, const struct v8_snapshot *snapshot,
                     struct object_graph *graph) {
    struct word_map empty = {.slots = {.budget = &graph->budget}};
    *search = (struct v8_search){snapshot, graph, empty.slots, empty.slots, empty, empty, empty, false, NULL};
    if (!mapped_array_extend(&search->visited, snapshot->node_count)) return false;
    for (uint32_t i = 0; i < snapshot->node_count; i++) {
        const struct v8_node *node = v8_node_at(snapshot, i);
        if (node->type != V8_CODE) continue;
        const struct v8_node *scope = v8_follow(node, "name_or_scope_info");
        uint64_t *function = scope && scope->type == V8_CODE && node->name[0] && node->name[0] != '('
                                 ? word_map_place(&search->function_of_scope, (uint64_t)scope)
                                 : NULL;
        if (function) *function = (uint64_t)node;
        v8_words_read(&search->words, snapshot, v8_follow(node, "source"));
    }
    return true;
}

void v8_search_end(struct v8_search *search) {
    mapped_array_deinit(&search->visited);
    mapped_array_deinit(&search->origins);
    word_map_deinit(&search->words);
    word_map_deinit(&search->function_of_scope);
    word_map_deinit(&search->labels);
}

bool v8_search_visit(struct v8_search *search, const struct v8_node *node) {
    bool is_first = !search->visited.data[node->index];
    search->visited.data[node->index] = true;
    return is_first;
}

static const char *without(const char *name, const char *prefix) {
    return text_after(name, prefix) ? text_after(name, prefix) : name;
}

/* V8 writes `<symbol NAME>`, `get NAME`, `Node / CLASS` and `CLASS / TAG`. */
static uint32_t make_label(struct v8_search *search, const char *name, enum name_use use) {
    if (use == AS_VARIABLE) return graph_label(search->graph, name);
    const char *symbol = text_after(name, "<symbol ");
    const char *start = symbol ? symbol : without(without(without(name, "get "), "set "), "Node / ");
    size_t length = strcspn(start, symbol ? ">" : use == AS_CLASS ? " " : "");
    if (!v8_words_have(&search->words, start, length))
        return graph_label(search->graph, use == AS_PROPERTY ? HIDDEN_KEY
                                          : use == AS_CLASS  ? "Object"
                                                             : "closure");
    char buffer[LABEL_BYTES_MAX];
    struct text word = text_over(buffer, sizeof buffer);
    text_add_bytes(&word, start, length);
    if (symbol) return graph_label(search->graph, "[", buffer, "]");
    return graph_label(search->graph,
                       use == AS_FUNCTION  ? "function "
                       : use == AS_CLOSURE ? "closure "
                                           : "",
                       buffer);
}

/* V8 keeps each name once. */
static uint32_t label_of(struct v8_search *search, const char *name, enum name_use use) {
    uint64_t *known = word_map_place(&search->labels, (uint64_t)name << NAME_USE_BITS | use);
    if (known && !*known) *known = make_label(search, name, use);
    return known ? (uint32_t)*known : 0;
}

uint32_t v8_search_property(struct v8_search *search, const char *name) {
    return label_of(search, name, AS_PROPERTY);
}

/* One without a name goes by the function whose variables it has captured. */
static uint32_t label_of_function(struct v8_search *search, const struct v8_node *function, bool has_name) {
    if (*function->name) return has_name ? 0 : label_of(search, function->name, AS_FUNCTION);
    for (const struct v8_node *context = v8_follow(function, "context"); v8_is_context(context);
         context = v8_follow(context, "previous")) {
        const struct v8_node *outer =
            (void *)word_map_get(&search->function_of_scope, (uint64_t)v8_follow(context, "scope_info"));
        if (outer) return label_of(search, outer->name, AS_CLOSURE);
    }
    return label_of(search, "closure", AS_VARIABLE);
}

static bool is_plain_object(const struct v8_node *node) {
    return node->type == V8_OBJECT && !strcmp(node->name, "Object");
}

/* The name of a string's node, and of a regular expression's, is its content. */
static uint32_t label_of_kind(struct v8_search *search, const struct v8_node *node, bool has_name) {
    switch (node->type) {
    case V8_CLOSURE:
        return label_of_function(search, node, has_name);
    case V8_STRING:
    case V8_CONS_STRING:
    case V8_SLICED_STRING:
        return label_of(search, "string", AS_VARIABLE);
    case V8_REGEXP:
        return label_of(search, "RegExp", AS_VARIABLE);
    case V8_OBJECT:
        return text_after(node->name, "system / ") || (has_name && is_plain_object(node))
                   ? 0
                   : label_of(search, node->name, AS_CLASS);
    default:
        return 0;
    }
}

/* An object can point to native blocks: a buffer's data, an external string's, or what it wraps. */
static uint32_t bytes_with_pointers(const struct v8_node *node) {
    bool has_some = node->type == V8_STRING ? node->bytes <= STRING_HEADER_BYTES_MAX
                                            : node->type == V8_OBJECT && !v8_is_context(node);
    /* The size of a wrapper includes what it wraps. */
    return has_some && !text_after(node->name, "Node / ") ? (uint32_t)node->bytes : 0;
}

void v8_search_place(struct v8_search *search, const struct v8_node *node, uint32_t parent, uint32_t edge) {
    uint32_t *origin = mapped_array_extend(&search->origins, sizeof *origin);
    if (!origin) return;
    *origin = node->index;
    graph_add(search->graph,
              (struct graph_node){v8_node_address(search->snapshot, node), parent, bytes_with_pointers(node),
                                  edge, label_of_kind(search, node, edge)});
}

/* Both the table and the key have an edge to the value. The key is what keeps it. */
static bool is_weak_pair(struct v8_edge edge) {
    return edge.type == V8_INTERNAL && strstr(edge.name, " pair in WeakMap");
}

static bool explains_little(const struct v8_node *from, struct v8_edge edge) {
    return edge.to->type == V8_CODE || edge.to->type == V8_SHAPE ||
           (edge.type == V8_INTERNAL && !strcmp(edge.name, "map")) ||
           (edge.type == V8_PROPERTY && !strcmp(edge.name, "__proto__")) ||
           (from->type == V8_ARRAY && is_weak_pair(edge));
}

static uint32_t label_of_edge(struct v8_search *search, const struct v8_node *from, struct v8_edge edge) {
    if (edge.type == V8_VARIABLE) return label_of(search, edge.name, AS_VARIABLE);
    if (edge.type == V8_PROPERTY) return label_of(search, edge.name, AS_PROPERTY);
    if (edge.type == V8_ELEMENT && is_plain_object(from)) return label_of(search, HIDDEN_KEY, AS_VARIABLE);
    return is_weak_pair(edge) ? label_of(search, "[its value in a WeakMap]", AS_VARIABLE) : 0;
}

/* Each handle is an edge, so a second one is Node's. */
static bool is_own_handle(const struct v8_search *search, const struct v8_node *from,
                          const struct v8_node *to) {
    if (from != search->handles || !v8_recent_functions_holds(v8_node_address(search->snapshot, to)))
        return false;
    int handles = 0;
    for (int i = 0, count = v8_edge_count(from); i < count; i++) {
        struct v8_edge edge = v8_edge_at(from, i);
        handles += edge.to == to && edge.type != V8_WEAK;
    }
    return handles == 1;
}

void v8_search_run(struct v8_search *search) {
    for (uint32_t number; (number = graph_next(search->graph));) {
        const struct v8_node *from =
            v8_node_at(search->snapshot, ((uint32_t *)search->origins.data)[number - 1]);
        for (int i = 0, count = v8_edge_count(from); i < count; i++) {
            struct v8_edge edge = v8_edge_at(from, i);
            if (edge.type != V8_WEAK && !search->visited.data[edge.to->index] &&
                (search->follows_all || !explains_little(from, edge)) &&
                !is_own_handle(search, from, edge.to) && v8_search_visit(search, edge.to))
                v8_search_place(search, edge.to, number, label_of_edge(search, from, edge));
        }
    }
}
