#include "symbolizer/analysis/wrappers.h"

#include <math.h>

#include "base/error.h"
#include "base/wide_keys.h"
#include "symbolizer/runtimes/classify.h"
#include "symbolizer/symbols/native.h"

enum {
    LAYERS_MAX = 16,
    /* So many callers, that ask for sizes in so many powers of two, make any function a wrapper. */
    MANY_CALLERS = 4,
    MANY_SIZES = 3,
    /* One that returns no pointer, and grows its callers' buffers or tables, needs more. */
    MANY_CALLERS_OF_OTHERS = 8,
    LINES_MAX = 2, /* on which such a function allocates; one with more has work of its own */
};

static const char *const entry_names[] = {
    "malloc",         "calloc",        "realloc",        "reallocarray",     "aligned_alloc", "memalign",
    "posix_memalign", "mmap",          "mmap64",         "xmalloc",          "xcalloc",       "xrealloc",
    "g_malloc",       "g_malloc0",     "g_malloc_n",     "g_malloc0_n",      "g_realloc",     "g_realloc_n",
    "CRYPTO_malloc",  "CRYPTO_zalloc", "CRYPTO_realloc", "imalloc_fastpath",
};
static const char *const entry_prefixes[] = {
    "operator new(",
    "operator new[",
    "std::allocator<",
    "std::allocator_traits<",
    "std::__new_allocator<",
    "__gnu_cxx::new_allocator<",
    "std::__1::allocator<",
    "std::__1::allocator_traits<",
    "std::__1::__libcpp_allocate",
    "je_",
    "__rust_alloc",
    "__rust_realloc",
    "__rdl_",
    "alloc::alloc::",
    "<alloc::alloc::Global ",
};

bool is_allocator_entry(const struct frame *frame) {
    if (frame->kind != FRAME_NATIVE) return false;
    for (size_t i = 0; i < G_N_ELEMENTS(entry_names); i++)
        if (strcmp(frame->name, entry_names[i]) == 0) return true;
    for (size_t i = 0; i < G_N_ELEMENTS(entry_prefixes); i++)
        if (g_str_has_prefix(frame->name, entry_prefixes[i])) return true;
    return strcmp(frame->name, "operator new") == 0 || is_runtime_wrapper(frame->name);
}

/* How a native function was used, in the stacks where only wrappers are below it. */
struct usage {
    const struct frame *frame;
    const struct frame *caller; /* any one */
    uint32_t calling_lines, calling_functions, lines;
    uint32_t second_callers; /* those that call its callers */
    uint64_t size_classes;   /* bit n: some stack's blocks have 2^n bytes on average */
    double smallest, largest;
    bool is_wrapper;
};

/* One stack's blocks, at the innermost frame that is not yet known as a wrapper. */
struct request {
    uint32_t node;
    double size;
};

struct search {
    struct result *result;
    uint32_t *function_of; /* for each frame, the first of its function */
    struct usage *usages;  /* by those */
    GHashTable *calling_lines, *calling_functions, *second_callers;
    bool *allocates; /* for each frame */
};

static struct frame *frame_at(const struct result *result, uint32_t index) {
    return &g_array_index(result->frames, struct frame, index);
}

static struct call_node node_at(const struct search *search, uint32_t node) {
    return g_array_index(search->result->nodes, struct call_node, node);
}

static struct usage *usage_at(const struct search *search, uint32_t node) {
    return &search->usages[search->function_of[node_at(search, node).frame]];
}

static guint hash_function(gconstpointer frame) { return g_str_hash(((const struct frame *)frame)->name); }

static gboolean same_function(gconstpointer left, gconstpointer right) {
    const struct frame *a = left, *b = right;
    return a->kind == b->kind && !strcmp(a->name, b->name) && !g_strcmp0(a->module, b->module) &&
           (a->kind == FRAME_NATIVE || !g_strcmp0(a->file, b->file));
}

static void list_functions(struct search *search) {
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_function, same_function);
    for (uint32_t i = 0; i < search->result->frames->len; i++) {
        struct frame *frame = frame_at(search->result, i);
        void *first = GUINT_TO_POINTER(i);
        if (!g_hash_table_lookup_extended(seen, frame, NULL, &first)) {
            g_hash_table_insert(seen, frame, first = GUINT_TO_POINTER(i));
            search->usages[i] =
                (struct usage){.frame = frame, .smallest = INFINITY, .is_wrapper = is_allocator_entry(frame)};
        }
        search->function_of[i] = GPOINTER_TO_UINT(first);
    }
}

/* Returns whether it matched. A native function goes by its whole name, and by the one that reports print. */
static bool skip(struct search *search, const char *pattern) {
    bool has_matched = false;
    for (uint32_t i = 0; i < search->result->frames->len; i++) {
        const struct frame *frame = search->usages[i].frame;
        if (!frame || frame->kind == FRAME_MARKER) continue;
        g_autofree char *shown = frame->kind == FRAME_NATIVE ? native_name_shorten(frame->name) : NULL;
        if (g_pattern_match_simple(pattern, frame->name) || (shown && g_pattern_match_simple(pattern, shown)))
            has_matched = search->usages[i].is_wrapper = true;
    }
    return has_matched;
}

static uint32_t above_wrappers(const struct search *search, uint32_t node, const struct usage *also) {
    while (node && (usage_at(search, node)->is_wrapper || usage_at(search, node) == also))
        node = node_at(search, node).parent;
    return node;
}

static bool is_new_pair(GHashTable *seen, uint32_t first, uint32_t second) {
    return g_hash_table_add(seen, (void *)((uint64_t)first << 32 | second));
}

static void count_request(struct search *search, struct request request) {
    uint32_t frame = node_at(search, request.node).frame, function = search->function_of[frame];
    struct usage *usage = &search->usages[function];
    usage->lines += !search->allocates[frame];
    search->allocates[frame] = true;
    usage->smallest = MIN(usage->smallest, request.size);
    usage->largest = MAX(usage->largest, request.size);
    usage->size_classes |= UINT64_C(1) << CLAMP(ilogb(request.size), 0, 63);

    uint32_t above = above_wrappers(search, request.node, usage);
    if (!above) return;
    uint32_t caller = node_at(search, above).frame, second = node_at(search, above).parent;
    if (second && usage->frame->shape == SHAPE_UNKNOWN)
        usage->second_callers += is_new_pair(search->second_callers, function, node_at(search, second).frame);
    if (frame_at(search->result, caller)->kind == FRAME_MARKER ||
        !is_new_pair(search->calling_lines, function, caller))
        return;
    usage->caller = frame_at(search->result, caller);
    usage->calling_lines++;
    usage->calling_functions += is_new_pair(search->calling_functions, function, search->function_of[caller]);
}

static bool name_has(const struct frame *frame, const char *const *patterns) {
    g_autofree char *shown = native_name_shorten(frame->name), *lower = g_ascii_strdown(shown, -1);
    const char *last_part = g_strrstr(lower, "::");
    return matches_pattern(last_part ? last_part : lower, patterns);
}

/* The callers of a wrapper choose the size. A constructor has its own, however many call it. */
static bool acts_as_wrapper(const struct usage *usage) {
    const struct frame *frame = usage->frame;
    if (!usage->caller) return false;
    bool is_shared = usage->calling_lines > 1, varies = usage->largest > usage->smallest;
    if (frame->shape == SHAPE_GIVES_MEMORY && (is_shared || usage->caller->shape == SHAPE_GIVES_MEMORY ||
                                               name_has(frame, STRINGS("*malloc*", "*calloc*", "*realloc*"))))
        return true;
    if (frame->shape != SHAPE_OTHER && name_has(frame, STRINGS("*_alloc", "::alloc"))) return true;
    if (frame->shape != SHAPE_OTHER && (varies || (is_shared && frame->shape == SHAPE_UNKNOWN)) &&
        name_has(frame, STRINGS("*alloc*", "*memalign*", "*strdup*", "*strndup*", "*memdup*", "*mmap*",
                                "*pages_map*")))
        return true;
    /* Without debug data, the inner of two layers has only the outer ones to give it away. */
    bool is_popular =
        usage->calling_functions >= (frame->shape == SHAPE_OTHER ? MANY_CALLERS_OF_OTHERS : MANY_CALLERS) ||
        (frame_is_unnamed(frame) ? usage->second_callers >= MANY_CALLERS
                                 : !is_shared && usage->second_callers >= MANY_CALLERS_OF_OTHERS);
    return is_popular && __builtin_popcountll(usage->size_classes) >= MANY_SIZES && usage->lines <= LINES_MAX;
}

/* Moves up the requests that stand at a wrapper, or all of them. Returns whether it found more wrappers. */
static bool peel_layer(struct search *search, GArray *requests, bool is_first) {
    g_autofree bool *has_changed = g_new0(bool, search->result->frames->len + 1);
    for (guint i = 0; i < requests->len; i++) {
        struct request *request = &g_array_index(requests, struct request, i);
        uint32_t node = above_wrappers(search, request->node, NULL);
        if (node == request->node && !is_first) continue;
        request->node = node && usage_at(search, node)->frame->kind == FRAME_NATIVE ? node : 0;
        if (!request->node) continue;
        count_request(search, *request);
        has_changed[usage_at(search, node) - search->usages] = true;
    }
    bool has_found = false;
    for (guint i = 0; i < search->result->frames->len; i++)
        if (has_changed[i] && acts_as_wrapper(&search->usages[i]))
            has_found = search->usages[i].is_wrapper = true;
    return has_found;
}

static GArray *list_requests(const struct result *result) {
    GArray *requests = g_array_new(FALSE, FALSE, sizeof(struct request));
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        if (site->memory == MEMORY_OBJECTS || !site->value[METRIC_ALLOCATIONS]) continue;
        struct request request = {site->node, (double)MAX(site->value[METRIC_ALLOCATED], 1) /
                                                  (double)site->value[METRIC_ALLOCATIONS]};
        g_array_append_val(requests, request);
    }
    return requests;
}

void wrappers_mark(struct result *result, char **skipped) {
    size_t count = (size_t)result->frames->len + 1;
    g_autofree uint32_t *function_of = g_new(uint32_t, count);
    g_autofree struct usage *usages = g_new0(struct usage, count);
    g_autofree bool *allocates = g_new0(bool, count);
    g_autoptr(GHashTable) lines = wide_key_table_new(), functions = wide_key_table_new(),
                          second = wide_key_table_new();
    struct search search = {result, function_of, usages, lines, functions, second, allocates};
    list_functions(&search);
    for (; skipped && *skipped; skipped++)
        if (!skip(&search, *skipped))
            warn(result->warnings, "--skip %s matches no function. Give a whole name, or use * and ? in it.",
                 *skipped);

    g_autoptr(GArray) requests = list_requests(result);
    for (int layer = 0; layer < LAYERS_MAX; layer++)
        if (!peel_layer(&search, requests, layer == 0)) break;
    for (uint32_t i = 0; i < result->frames->len; i++)
        frame_at(result, i)->is_wrapper = usages[function_of[i]].is_wrapper;
}
