#include "preload/runtimes/node/v8_roots.h"

#include "common/text.h"
#include "preload/runtimes/node/v8_references.h"

#define PACKAGES "node_modules/"
#define GLOBAL_HANDLES "(Global handles)"

enum author { PROGRAM, PACKAGE, NODE, AUTHOR_COUNT };

/* The variables of one scope that lies directly below the globals. */
struct outer_scope {
    const struct v8_node *context;
    const char *file;
    bool is_repeated; /* so it is a function's, and no file's */
};

struct roots {
    struct v8_search search;
    struct mapped_array scopes, native_contexts;
    struct word_map end_of_scope; /* in `scopes`, by the ScopeInfo's node */
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH(type, item, array) \
    for (type *item = (type *)(array).data; (uint8_t *)item < (array).data + (array).size; item++)
// NOLINTEND(bugprone-macro-parentheses)

static const char *file_of(const struct v8_node *function) {
    const struct v8_node *shared = v8_follow(function, "shared"), *script = v8_follow(shared, "script");
    const struct v8_node *name =
        v8_follow(script ? script : v8_follow(shared, "script_or_debug_info"), "name");
    /* Such a URL holds the script's text. */
    return name && name->type == V8_STRING && *name->name && !text_after(name->name, "data:") ? name->name
                                                                                              : "eval";
}

static void note_function(struct roots *roots, const struct v8_node *function) {
    const struct v8_node *context = v8_follow(function, "context");
    if (!v8_is_context(context)) return;
    for (const struct v8_node *outer; v8_is_context(outer = v8_follow(context, "previous"));) context = outer;
    const struct v8_node *info = v8_follow(context, "scope_info");
    uint64_t *end = info ? word_map_place(&roots->end_of_scope, (uint64_t)info) : NULL;
    struct outer_scope *scope = end && !*end ? mapped_array_extend(&roots->scopes, sizeof *scope) : NULL;
    if (scope) {
        *scope = (struct outer_scope){context, file_of(function), false};
        *end = roots->scopes.size;
    } else if (end && *end) {
        scope = (struct outer_scope *)(roots->scopes.data + *end) - 1;
        scope->is_repeated |= scope->context != context;
    }
}

static const struct v8_node *global_object(const struct v8_node *native_context) {
    const struct v8_node *global = v8_follow(native_context, "global_object");
    return global ? global : v8_follow(native_context, "extension");
}

/* No path goes through a scope that is a root, so that each starts at the last one. */
static void find_scopes(struct roots *roots) {
    for (uint32_t i = 0; i < roots->search.snapshot->node_count; i++) {
        const struct v8_node *node = v8_node_at(roots->search.snapshot, i);
        if (node->type == V8_CLOSURE) note_function(roots, node);
        const struct v8_node **room =
            v8_is_native_context(node) ? mapped_array_extend(&roots->native_contexts, sizeof(void *)) : NULL;
        if (!room) continue;
        v8_search_visit(&roots->search, *room = node);
        if (global_object(node)) v8_search_visit(&roots->search, global_object(node));
    }
    EACH(struct outer_scope, scope, roots->scopes)
    if (!scope->is_repeated) v8_search_visit(&roots->search, scope->context);
}

static enum author author_of(const char *file) {
    return text_after(file, "node:") ? NODE : strstr(file, PACKAGES) ? PACKAGE : PROGRAM;
}

static const char *short_file(const char *file) {
    if (author_of(file) == PROGRAM) return strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
    for (const char *inner; (inner = strstr(file, PACKAGES));) file = inner + strlen(PACKAGES);
    return file;
}

static void add_root(struct roots *roots, const struct v8_node *node, const char *name, const char *file) {
    if (v8_search_visit(&roots->search, node))
        v8_search_place(&roots->search, node, 0, graph_label(roots->search.graph, name, " (", file, ")"));
}

/* What an ES module exports is in cells. Its first table has each after its name. */
static void add_exports(struct roots *roots, const struct v8_node *module, const char *file) {
    const struct v8_node *table = NULL;
    for (int i = 0; module && !table && i < v8_edge_count(module); i++)
        if (v8_edge_at(module, i).to->type == V8_ARRAY) table = v8_edge_at(module, i).to;
    for (int i = 1; table && i < v8_edge_count(table); i++) {
        const struct v8_node *name = v8_edge_at(table, i - 1).to, *cell = v8_edge_at(table, i).to;
        if (name->type == V8_STRING && cell->type == V8_HIDDEN && !strcmp(cell->name, "system / Cell"))
            add_root(roots, cell, name->name, file);
    }
}

static void add_variables(struct roots *roots, const struct outer_scope *scope) {
    for (int i = 0; i < v8_edge_count(scope->context); i++) {
        struct v8_edge edge = v8_edge_at(scope->context, i);
        if (edge.type == V8_VARIABLE) add_root(roots, edge.to, edge.name, short_file(scope->file));
    }
    const struct v8_node *module = v8_follow(scope->context, "extension");
    if (module && !strcmp(module->name, "system / SourceTextModule"))
        add_exports(roots, module, short_file(scope->file));
}

static void add_globals(struct roots *roots, const struct v8_node *global) {
    for (int i = 0; global && i < v8_edge_count(global); i++) {
        struct v8_edge edge = v8_edge_at(global, i);
        uint32_t name = edge.type == V8_PROPERTY && strcmp(edge.name, "__proto__") != 0
                            ? v8_search_property(&roots->search, edge.name)
                            : 0;
        if (name) add_root(roots, edge.to, (char *)roots->search.graph->labels.data + name, "global");
    }
}

static const char *label_of_root(const char *name) {
    if (!strcmp(name, "(Stack roots)") || !strcmp(name, "(Handle scope)")) return "[a running function]";
    if (!strcmp(name, GLOBAL_HANDLES) || text_after(name, "Node / ")) return "[Node's native code]";
    return strcmp(name, "(Micro tasks)") != 0 ? "[V8]" : "[a pending promise job]";
}

static void add_children(struct roots *roots, const struct v8_node *root) {
    for (int i = 0; i < v8_edge_count(root); i++) {
        const struct v8_node *child = v8_edge_at(root, i).to;
        if (!strcmp(child->name, GLOBAL_HANDLES)) roots->search.handles = child;
        if (v8_search_visit(&roots->search, child))
            v8_search_place(&roots->search, child, 0,
                            graph_label(roots->search.graph, label_of_root(child->name)));
    }
}

/* Nothing but this library's own handles keeps them. */
static void add_finished_functions(struct v8_search *search) {
    if (!search->handles) return;
    v8_search_place(search, search->handles, 0, graph_label(search->graph, "[a function that had finished]"));
    search->handles = NULL;
    v8_search_run(search);
}

static void add_the_rest(struct roots *roots) {
    struct v8_search *search = &roots->search;
    const struct v8_node *gc_roots = v8_node_at(search->snapshot, 1);
    v8_search_visit(search, gc_roots);
    add_children(roots, gc_roots);
    add_children(roots, v8_node_at(search->snapshot, 0));
    v8_search_run(search);
    add_finished_functions(search);
    EACH(struct outer_scope, scope, roots->scopes)
    if (!scope->is_repeated)
        v8_search_place(search, scope->context, 0,
                        graph_label(search->graph, "module ", short_file(scope->file)));
    EACH(const struct v8_node *, context, roots->native_contexts) {
        v8_search_place(search, *context, 0, graph_label(search->graph, "[V8]"));
        if (global_object(*context))
            v8_search_place(search, global_object(*context), 0, graph_label(search->graph, "globalThis"));
    }
    search->follows_all = true;
    graph_rewind(search->graph);
    v8_search_run(search);
}

static void search_from_roots(struct roots *roots) {
    find_scopes(roots);
    for (enum author author = PROGRAM; author < AUTHOR_COUNT; author++) {
        EACH(struct outer_scope, scope, roots->scopes)
        if (!scope->is_repeated && author_of(scope->file) == author) add_variables(roots, scope);
        EACH(const struct v8_node *, context, roots->native_contexts)
        if (author == PROGRAM) add_globals(roots, global_object(*context));
        v8_search_run(&roots->search);
    }
    add_the_rest(roots);
}

void v8_roots_search(void *isolate, struct object_graph *graph) {
    struct v8_snapshot snapshot;
    if (v8_snapshot_take(&snapshot, isolate, graph)) {
        struct mapped_array empty = {.budget = &graph->budget};
        struct roots roots = {.scopes = empty, .native_contexts = empty, .end_of_scope = {.slots = empty}};
        if (v8_search_begin(&roots.search, &snapshot, graph)) search_from_roots(&roots);
        v8_search_end(&roots.search);
        mapped_array_deinit(&roots.scopes);
        mapped_array_deinit(&roots.native_contexts);
        word_map_deinit(&roots.end_of_scope);
    }
    v8_snapshot_free(&snapshot);
}
