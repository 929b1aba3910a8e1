#include "preload/runtimes/python/python_roots.h"

#include "common/text.h"
#include "preload/process/process.h"
#include "preload/runtimes/python/python_frames.h"
#include "preload/runtimes/python/python_references.h"

enum module_pass { PASS_MARK, PASS_PROGRAM, PASS_ALL };

static bool is_main(const char *name) { return !strcmp(name, "__main__"); }

static bool is_programs(const char *name, void *globals) {
    char buffer[LABEL_BYTES_MAX];
    void *file = python_walk.item_named(globals, "__file__");
    const char *path = python_text(file, buffer);
    return is_main(name) || (file && !strstr(path, "/lib/python3") && !strstr(path, "/lib64/python3") &&
                             !strstr(path, "-packages/"));
}

/* By the time of the exit, the main module has lost its `__file__`. */
static const char *script_name(char buffer[LABEL_BYTES_MAX]) {
    void *arguments = python_walk.of_sys("argv"),
         *first = arguments ? python_walk.list_item(arguments, 0) : NULL;
    python.clear_error();
    const char *path = python_text(first, buffer), *slash = strrchr(path, '/'), *dot = strrchr(path, '.');
    return !dot || strcmp(dot, ".py") != 0 ? "__main__" : slash ? slash + 1 : path;
}

/* Names such as `__loader__` lead into the interpreter, and so wait for the last pass. */
static void add_globals(struct python_search *search, const char *module, void *globals,
                        enum module_pass pass) {
    char buffer[LABEL_BYTES_MAX];
    void *key, *value;
    for (ssize_t position = 0; python_walk.next_item(globals, &position, &key, &value);) {
        const char *name = python_text(key, buffer);
        if ((pass == PASS_ALL || !text_after(name, "__")) && graph_visit(search->graph, value))
            python_search_place(search, value, 0, graph_label(search->graph, name, " (", module, ")"));
    }
}

/* The first pass keeps every path from going through a module, so that each starts at the last one. */
static void add_modules(struct python_search *search, enum module_pass pass) {
    char buffer[LABEL_BYTES_MAX], script[LABEL_BYTES_MAX];
    void *modules = python_walk.modules(), *key, *module;
    graph_visit(search->graph, modules);
    for (ssize_t position = 0; python_walk.next_item(modules, &position, &key, &module);) {
        if (!python_walk.is_subtype(python_type_of(module), python_walk.module_type)) {
            if (pass == PASS_ALL)
                python_search_add(search, module, 0, graph_label(search->graph, "modules (sys)"));
            continue;
        }
        void *globals = python_walk.module_dict(module);
        const char *name = python_text(key, buffer);
        if (pass == PASS_MARK) {
            graph_visit(search->graph, module);
            graph_visit(search->graph, globals);
        } else if (pass == PASS_ALL || is_programs(name, globals)) {
            if (is_main(name)) name = script_name(script);
            add_globals(search, name, globals, pass);
            if (pass != PASS_ALL) continue;
            /* An extension keeps its state in the module itself. */
            uint32_t label = graph_label(search->graph, "module ", name);
            python_search_place(search, module, 0, label);
            python_search_place(search, globals, 0, label);
        }
    }
}

static void add_local(struct python_search *search, uint64_t word, void *name, const char *function) {
    enum { TAG_BITS = 3, SMALL_INTEGER = 3 };
    char buffer[LABEL_BYTES_MAX];
    void *object = (void *)(word & ~(uint64_t)TAG_BITS);
    if (!object || (word & TAG_BITS) == SMALL_INTEGER || !address_is_readable((uint64_t)object) ||
        !address_is_readable((uint64_t)python_type_of(object)))
        return;
    python_search_add(search, object, 0,
                      graph_label(search->graph, python_text(name, buffer), " (local of ", function, ")"));
}

static bool holds(void *tuple, const void *item) {
    for (ssize_t i = 0; i < python_walk.tuple_size(tuple); i++)
        if (python_walk.tuple_item(tuple, i) == item) return true;
    return false;
}

/* The cells follow the plain variables. From 3.11 on, an argument that is a cell has only its first place. */
static void add_frame(void *frame, void *code, void *context) {
    struct python_search *search = context;
    char buffer[LABEL_BYTES_MAX];
    const char *function = python_attribute_text(code, "co_name", buffer);
    const uint64_t *local = &FIELD(uint64_t, frame, python.layout.locals);
    void *plain = python_attribute(code, "co_varnames"), *cells = python_attribute(code, "co_cellvars");
    for (ssize_t i = 0; plain && i < python_walk.tuple_size(plain); i++)
        add_local(search, *local++, python_walk.tuple_item(plain, i), function);
    for (ssize_t i = 0; plain && cells && i < python_walk.tuple_size(cells); i++)
        if (python.minor < 11 || !holds(plain, python_walk.tuple_item(cells, i)))
            add_local(search, *local++, python_walk.tuple_item(cells, i), function);
    python.drop_reference(plain);
    python.drop_reference(cells);
    python_search_read_code(search, code);
}

void python_roots_search(struct object_graph *graph) {
    struct python_search search;
    python_search_begin(&search, graph);
    add_modules(&search, PASS_MARK);
    add_modules(&search, PASS_PROGRAM);
    for (void *state = python_walk.first_thread(python.main_interpreter()); state;
         state = python_walk.next_thread(state))
        python_frames_visit(state, add_frame, &search);
    python_search_run(&search);
    add_modules(&search, PASS_ALL);
    python_search_run(&search);
    python_search_end(&search);
}
