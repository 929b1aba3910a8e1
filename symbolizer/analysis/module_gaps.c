#include "symbolizer/analysis/module_gaps.h"

#include "base/error.h"
#include "base/order.h"
#include "symbolizer/symbols/native.h"

/* A bit for each module tells which a stack has passed already, so they are counted so many at a time. */
enum { SHARES_MAX = 64 };

uint64_t *allocated_below(const struct result *result, const struct stack_table *stacks) {
    uint64_t *bytes = g_new0(uint64_t, stack_table_count(stacks));
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        bytes[site->node] += site->value[METRIC_ALLOCATED];
    }
    for (uint32_t id = stack_table_count(stacks); --id > 0;)
        bytes[stack_table_nodes(stacks)[id].parent] += bytes[id];
    return bytes;
}

/* Returns the module's index in the result plus one, or 0 if it lacks nothing. */
static guint list_module(struct result *result, const struct location *location) {
    const char *problem = location->module ? module_problem(location->module) : NULL;
    if (problem) warn(result->warnings, "%s", problem);
    if (!location->module)
        warn(result->warnings, "%s could not be opened while it was recorded, so it has no names.",
             location->path);
    else if (native_lacked_split_unit(location->module))
        warn(result->warnings,
             "%s has split DWARF that was not found, so its inlined functions are missing. Give the folder "
             "of its .dwp or .dwo files with --search-path.",
             location->path);
    struct module_sources sources =
        location->module ? module_sources(location->module) : (struct module_sources){0};
    if (sources.lines) return 0;
    struct bare_module bare = {.path = g_string_chunk_insert_const(result->strings, location->path),
                               .is_readable = location->module && !problem,
                               .has_all_symbols = sources.has_all_symbols};
    return g_array_append_val(result->bare_modules, bare)->len;
}

/* For each location, what `list_module` gave for its module. */
static uint32_t *list_modules(struct result *result, const struct code_table *code,
                              const struct namer *namer) {
    uint32_t *listed_as = g_new0(uint32_t, code_table_count(code) + 1);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 0; id < code_table_count(code); id++) {
        const struct location *location = code_table_location(code, id);
        if (!location->path || location->is_memtrack) continue;
        void *key = location->module ? (void *)location->module : (void *)location->path, *number;
        if (!g_hash_table_lookup_extended(listed, key, NULL, &number))
            g_hash_table_insert(listed, key, number = GUINT_TO_POINTER(list_module(result, location)));
        listed_as[id] = GPOINTER_TO_UINT(number);
        if (number)
            g_array_index(result->bare_modules, struct bare_module, listed_as[id] - 1).unnamed +=
                namer_lacks_name(namer, id);
    }
    return listed_as;
}

static int by_share(const void *left, const void *right) {
    const struct bare_module *a = left, *b = right;
    return a->allocated != b->allocated ? ORDER(b->allocated, a->allocated) : strcmp(a->path, b->path);
}

void module_gaps_find(struct result *result, const struct stack_table *stacks, const uint64_t *allocated,
                      const struct code_table *code, const struct namer *namer) {
    g_autofree uint32_t *listed_as = list_modules(result, code, namer);
    g_autofree uint64_t *passed = g_new0(uint64_t, stack_table_count(stacks));
    for (guint first = 0; first < result->bare_modules->len; first += SHARES_MAX) {
        for (uint32_t id = 1; id < stack_table_count(stacks); id++) {
            const struct stack_node *node = &stack_table_nodes(stacks)[id];
            uint32_t index = node->location < MARKER_FIRST ? listed_as[node->location] - 1 : UINT32_MAX;
            uint64_t bit = index - first < SHARES_MAX ? UINT64_C(1) << (index - first) : 0;
            passed[id] = passed[node->parent] | bit;
            if (bit & ~passed[node->parent])
                g_array_index(result->bare_modules, struct bare_module, index).allocated += allocated[id];
        }
    }
    g_array_sort(result->bare_modules, by_share);
}
