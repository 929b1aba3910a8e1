#include "symbolizer/report/top_sites.h"

#include <string.h>

#include "symbolizer/report/display.h"
#include "symbolizer/runtimes/classify.h"

/* Functions that only pass a request on to the allocator, and so say nothing about it. */
static const char *const wrapper_names[] = {
    "malloc",         "calloc",        "realloc",        "reallocarray",     "aligned_alloc", "memalign",
    "posix_memalign", "mmap",          "mmap64",         "xmalloc",          "xcalloc",       "xrealloc",
    "g_malloc",       "g_malloc0",     "g_malloc_n",     "g_malloc0_n",      "g_realloc",     "g_realloc_n",
    "CRYPTO_malloc",  "CRYPTO_zalloc", "CRYPTO_realloc", "imalloc_fastpath",
};
static const char *const wrapper_prefixes[] = {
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

static bool is_wrapper(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(wrapper_names); i++)
        if (strcmp(name, wrapper_names[i]) == 0) return true;
    for (size_t i = 0; i < G_N_ELEMENTS(wrapper_prefixes); i++)
        if (g_str_has_prefix(name, wrapper_prefixes[i])) return true;
    return strcmp(name, "operator new") == 0 || is_runtime_wrapper(name);
}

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
    if (frame->kind != FRAME_NATIVE) return RANK_SCRIPT + closeness;
    return is_wrapper(frame->name) ? RANK_WRAPPER : RANK_NATIVE + closeness;
}

/* Frames are numbered from one here, and 0 is none. */
struct blame {
    uint32_t site, allocator;
};

static const struct frame *frame_numbered(const struct result *result, uint32_t number) {
    return number ? &g_array_index(result->frames, struct frame, number - 1) : &no_stack_frame;
}

static guint hash_place(gconstpointer key) {
    const struct frame *frame = key;
    return g_str_hash(frame->label) * 31 + frame->line;
}

static gboolean same_place(gconstpointer left, gconstpointer right) {
    const struct frame *a = left, *b = right;
    return a->line == b->line && strcmp(a->label, b->label) == 0 && g_strcmp0(a->file, b->file) == 0;
}

/* For each frame, the first that reads the same: an inline function has a copy in every module. */
static uint32_t *number_places(const struct result *result) {
    uint32_t *places = g_new0(uint32_t, (size_t)result->frames->len + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_place, same_place);
    for (uint32_t i = 1; i <= result->frames->len; i++) {
        gpointer frame = (gpointer)frame_numbered(result, i);
        places[i] = GPOINTER_TO_UINT(g_hash_table_lookup(seen, frame));
        if (places[i]) continue;
        places[i] = i;
        g_hash_table_insert(seen, frame, GUINT_TO_POINTER(i));
    }
    return places;
}

/* As in `rows.map((row) => ({ row }))`, which is one place to its reader. */
static bool is_callback_on_same_line(const struct frame *frame, const struct frame *caller) {
    return frame->language && frame->line && frame->line == caller->line &&
           !g_strcmp0(frame->file, caller->file) &&
           matches_pattern(frame->name, frame->language->anonymous_names);
}

/* One charge for each node, derived from its parent's, so that no stack is walked. */
static struct blame *charge_nodes(const struct result *result) {
    g_autofree uint32_t *places = number_places(result);
    g_autofree uint8_t *ranks = g_new0(uint8_t, (size_t)result->frames->len + 1);
    for (uint32_t i = 1; i <= result->frames->len; i++) ranks[i] = rank_frame(frame_numbered(result, i));

    struct blame *charges = g_new0(struct blame, result->nodes->len);
    for (uint32_t i = 1; i < result->nodes->len; i++) {
        const struct call_node *node = &g_array_index(result->nodes, struct call_node, i);
        uint32_t frame = places[node->frame + 1];
        charges[i] = charges[node->parent];
        if (is_callback_on_same_line(frame_numbered(result, frame), frame_numbered(result, charges[i].site)))
            charges[i].allocator = 0;
        else if (ranks[frame] >= ranks[charges[i].site])
            charges[i] = (struct blame){.site = frame};
        else if (ranks[frame] >= RANK_SCRIPT)
            charges[i].allocator = 0; /* the native frames so far only called this script */
        else if (ranks[frame] >= RANK_NATIVE)
            charges[i].allocator = frame;
    }
    return charges;
}

/* Keeps `top` sorted and no longer than `limit`. Ties go by label, so that reports can be compared. */
static void offer(GArray *top, guint limit, struct top_site site) {
    guint place = top->len;
    for (; place > 0; place--) {
        const struct top_site *above = &g_array_index(top, struct top_site, place - 1);
        if (above->value > site.value) break;
        if (above->value == site.value && strcmp(above->frame->label, site.frame->label) <= 0) break;
    }
    if (place >= limit) return;
    g_array_insert_val(top, place, site);
    if (top->len > limit) g_array_set_size(top, limit);
}

/* Sums by function, since one function may allocate on several lines. */
static void find_allocator(const struct result *result, enum metric metric, const struct blame *charges,
                           struct top_site *top) {
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        struct blame charge = charges[site->node];
        if (!charge.allocator || frame_numbered(result, charge.site) != top->frame) continue;
        const struct frame *allocator = frame_numbered(result, charge.allocator);
        uint64_t *sum = g_hash_table_lookup(sums, allocator->label);
        if (!sum) g_hash_table_insert(sums, (gpointer)allocator->label, sum = g_new0(uint64_t, 1));
        *sum += site->value[metric];
        if (*sum > top->allocator_value) {
            top->allocator = allocator;
            top->allocator_value = *sum;
        }
    }
}

static GArray *rank(const struct result *result, enum metric metric, guint limit, bool remainders) {
    g_autofree struct blame *charges = charge_nodes(result);
    g_autofree uint64_t *values = g_new0(uint64_t, (size_t)result->frames->len + 1);
    g_autofree bool *estimated = g_new0(bool, (size_t)result->frames->len + 1);
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        values[charges[site->node].site] += site->value[metric];
        estimated[charges[site->node].site] |=
            site->value[metric] &&
            (site_sample_bytes(result, site) || site->is_first_touch || site->is_rest_of_heap);
    }

    GArray *top = g_array_new(FALSE, FALSE, sizeof(struct top_site));
    for (uint32_t i = 0; i <= result->frames->len; i++) {
        const struct frame *frame = frame_numbered(result, i);
        if (values[i] && frame->is_remainder == remainders)
            offer(top, limit,
                  (struct top_site){.frame = frame, .value = values[i], .is_estimate = estimated[i]});
    }
    for (guint i = 0; i < top->len; i++)
        find_allocator(result, metric, charges, &g_array_index(top, struct top_site, i));
    return top;
}

GArray *top_sites(const struct result *result, enum metric metric, guint limit) {
    return rank(result, metric, limit, false);
}

GArray *top_remainders(const struct result *result, enum metric metric) {
    return rank(result, metric, G_MAXUINT, true);
}

uint32_t *charged_frames(const struct result *result) {
    g_autofree struct blame *blames = charge_nodes(result);
    uint32_t *frames = g_new(uint32_t, result->nodes->len);
    for (guint i = 0; i < result->nodes->len; i++) frames[i] = blames[i].site;
    return frames;
}
