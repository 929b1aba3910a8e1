#include "symbolizer/analysis/running_code.h"

#include "symbolizer/runtimes/classify.h"

static void free_running_code(void *code) {
    g_ptr_array_unref(((struct running_code *)code)->libraries);
    g_free(code);
}

void running_codes_init(struct running_codes *codes, struct code_table *code, struct stack_table *stacks) {
    *codes = (struct running_codes){code, stacks, g_hash_table_new_full(NULL, NULL, NULL, free_running_code)};
}

void running_codes_deinit(struct running_codes *codes) { g_hash_table_unref(codes->by_stack); }

/* A wheel keeps its libraries in `name/` and `name.libs/`. */
static const char *library_of(const char *path) {
    const char *in_package = path_in_package(path);
    g_autofree char *package = in_package ? g_strndup(in_package, strcspn(in_package, "./")) : NULL;
    return g_intern_string(package ? package : path);
}

bool libraries_add(GPtrArray *libraries, const char *library) {
    bool is_new = !g_ptr_array_find(libraries, library, NULL);
    if (is_new) g_ptr_array_add(libraries, (char *)library);
    return is_new;
}

const struct running_code *running_code_of(struct running_codes *codes, uint32_t stack) {
    struct running_code *code = g_hash_table_lookup(codes->by_stack, GUINT_TO_POINTER(stack));
    if (code) return code;
    code = g_memdup2(&(struct running_code){.libraries = g_ptr_array_new()}, sizeof *code);
    g_hash_table_insert(codes->by_stack, GUINT_TO_POINTER(stack), code);
    const char *last_path = NULL;
    while (stack && !code->has_script) {
        struct stack_node node = stack_table_node(codes->stacks, stack);
        stack = node.parent;
        if (node.location >= MARKER_FIRST) continue;
        const struct location *location = code_table_look_up(codes->code, node.location);
        code->has_script = location->symbol != NULL;
        if (!location->path || location->path == last_path) continue;
        last_path = location->path;
        if (!location->runtime && native_owner(last_path, "", NULL) != OWNER_RUNTIME)
            libraries_add(code->libraries, library_of(last_path));
    }
    return code;
}

bool libraries_overlap(GPtrArray *some, const GPtrArray *others) {
    for (guint i = 0; i < others->len; i++)
        if (g_ptr_array_find(some, others->pdata[i], NULL)) return true;
    return false;
}
