#include "preload/runtimes/python/python_references.h"

#include "common/text.h"

void python_search_begin(struct python_search *search, struct object_graph *graph) {
    struct word_map empty = {.slots = {.budget = &graph->budget}};
    *search = (struct python_search){.graph = graph,
                                     .type_labels = empty,
                                     .name_labels = empty,
                                     .attribute_labels = empty,
                                     .names_in_code = empty,
                                     .found = empty.slots};
    python_attributes_init(&search->attributes, &graph->budget);
}

void python_search_end(struct python_search *search) {
    for (const struct word_pair *pair = NULL; (pair = word_map_next(&search->attribute_labels, pair));)
        if (!word_map_get(&search->names_in_code, pair->key))
            graph_hide_label(search->graph, (uint32_t)pair->value);
    python_attributes_deinit(&search->attributes);
    word_map_deinit(&search->type_labels);
    word_map_deinit(&search->name_labels);
    word_map_deinit(&search->attribute_labels);
    word_map_deinit(&search->names_in_code);
    mapped_array_deinit(&search->found);
}

static const char *short_name(void *type) {
    const char *name = OF_TYPE(const char *, type, TYPE_NAME), *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* A function or a class that is reached by a name needs no second one. */
static uint32_t label_of_kind(struct python_search *search, void *object, bool has_name) {
    void *type = python_type_of(object);
    char buffer[LABEL_BYTES_MAX];
    if (type == python_walk.cell_type) return 0;
    if (python_is(object, IS_TYPE))
        return has_name ? 0 : graph_label(search->graph, "class ", short_name(object));
    if (type == python_walk.function_type && has_name) return 0;
    if (type == python_walk.function_type || type == python_walk.generator_type ||
        type == python_walk.coroutine_type)
        return graph_label(search->graph, short_name(type), " ",
                           python_attribute_text(object, "__qualname__", buffer));
    uint64_t *known = word_map_place(&search->type_labels, (uint64_t)type);
    if (known && !*known) *known = graph_label(search->graph, short_name(type));
    return known ? (uint32_t)*known : 0;
}

static uint32_t label_of_name(struct python_search *search, void *name, bool may_be_data) {
    char buffer[LABEL_BYTES_MAX];
    uint64_t *known =
        word_map_place(may_be_data ? &search->attribute_labels : &search->name_labels, (uint64_t)name);
    if (known && !*known) *known = graph_own_label(search->graph, python_text(name, buffer));
    return known ? (uint32_t)*known : 0;
}

void python_search_place(struct python_search *search, void *object, uint32_t parent, uint32_t edge) {
    /* A string is shorter than its type says. */
    size_t bytes = python_is(object, IS_STRING) ? 0 : OF_TYPE(size_t, python_type_of(object), TYPE_BYTES);
    graph_add(search->graph, (struct graph_node){(uint64_t)object, parent, (uint32_t)bytes, edge,
                                                 label_of_kind(search, object, edge)});
}

void python_search_add(struct python_search *search, void *object, uint32_t parent, uint32_t edge) {
    if (object && graph_visit(search->graph, object)) python_search_place(search, object, parent, edge);
}

void python_search_read_code(struct python_search *search, void *code) {
    void *names = python_attribute(code, "co_names"), *constants = python_attribute(code, "co_consts");
    for (ssize_t i = 0; names && i < python_walk.tuple_size(names); i++) {
        uint64_t *known = word_map_place(&search->names_in_code, (uint64_t)python_walk.tuple_item(names, i));
        if (known) *known = true;
    }
    for (ssize_t i = 0; constants && i < python_walk.tuple_size(constants); i++)
        if (python_type_of(python_walk.tuple_item(constants, i)) == python.code_type)
            python_search_read_code(search, python_walk.tuple_item(constants, i));
    python.drop_reference(names);
    python.drop_reference(constants);
}

/* The dict is a part of its owner, and no step of a path. */
static void add_namespace(struct python_search *search, void *dict, uint32_t owner, bool may_be_data) {
    if (graph_visit(search->graph, dict))
        graph_add(search->graph,
                  (struct graph_node){(uint64_t)dict, owner,
                                      (uint32_t)OF_TYPE(size_t, python.dict_type, TYPE_BYTES), 0, 0});
    void *name, *value;
    for (ssize_t position = 0; python_walk.next_item(dict, &position, &name, &value);)
        if (graph_visit(search->graph, value))
            python_search_place(search, value, owner, label_of_name(search, name, may_be_data));
}

static void add_cells(struct python_search *search, void *function, uint32_t owner) {
    void *cells = python_walk.function_cells(function);
    void *names = cells ? python_attribute(python_walk.function_code(function), "co_freevars") : NULL;
    for (ssize_t i = 0; names && i < python_walk.tuple_size(names) && i < python_walk.tuple_size(cells); i++)
        python_search_add(search, python_walk.tuple_item(cells, i), owner,
                          label_of_name(search, python_walk.tuple_item(names, i), false));
    python.drop_reference(names);
}

/* An instance is no reason for its class to be alive. */
static int on_reference(void *object, void *data) {
    struct python_search *search = data;
    if (!object || object == search->own_type || !graph_visit(search->graph, object)) return 0;
    void **room = mapped_array_extend(&search->found, sizeof object);
    if (room) *room = object;
    return 0;
}

static uint32_t label_of_reference(struct python_search *search, void *object, const void *value,
                                   bool has_dict) {
    const char *member = python_member_holding(object, value);
    if (member) return graph_label(search->graph, member);
    void *name = has_dict ? NULL : python_attribute_holding(&search->attributes, object, value);
    return name ? label_of_name(search, name, true) : 0;
}

static void add_references(struct python_search *search, void *object, uint32_t node) {
    void *type = python_type_of(object);
    if (type == python.code_type) python_search_read_code(search, object);
    int (*traverse)(void *, int (*)(void *, void *), void *) = OF_TYPE(void *, type, TYPE_TRAVERSE);
    bool is_traversable = traverse && python_walk.is_traversable(object);
    if (python_is(object, IS_TYPE) && !is_traversable) return;
    void *dict = python_own_dict(object), *key, *value;
    if (dict) add_namespace(search, dict, node, !python_is(object, IS_TYPE));
    if (!is_traversable) return;
    if (type == python_walk.function_type) add_cells(search, object, node);
    /* The collector leaves out keys that are strings. */
    if (python_is(object, IS_DICT))
        for (ssize_t position = 0; python_walk.next_item(object, &position, &key, &value);) {
            python_search_add(search, key, node, 0);
            python_search_add(search, value, node, 0);
        }
    search->own_type = type;
    search->found.size = 0;
    traverse(object, on_reference, search);
    for (size_t i = 0; i < search->found.size / sizeof value; i++) {
        value = ((void **)search->found.data)[i];
        python_search_place(search, value, node, label_of_reference(search, object, value, dict));
    }
    void *block = python_values_block(object);
    if (block && graph_visit(search->graph, block))
        graph_add(search->graph, (struct graph_node){.address = (uint64_t)block, .parent = node});
}

void python_search_run(struct python_search *search) {
    for (uint32_t number; (number = graph_next(search->graph));) {
        const struct graph_node *node = graph_at(search->graph, number);
        /* Without any bytes it is a string, or no object. */
        if (node->bytes) add_references(search, (void *)node->address, number);
    }
}
