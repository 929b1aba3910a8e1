#include "symbolizer/report/callers.h"

#include "symbolizer/analysis/blame.h"

enum { CALLERS_MAX = 256 };

/* Some of the site's value, on its way up the stack. */
struct strand {
    uint32_t node;
    uint64_t value;
};

static struct call_node node_at(const struct result *result, uint32_t node) {
    return g_array_index(result->nodes, struct call_node, node);
}

static uint64_t add_to(GHashTable *sums, uint32_t key, uint64_t value) {
    uint64_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, GUINT_TO_POINTER(key))) + value;
    g_hash_table_insert(sums, GUINT_TO_POINTER(key), GSIZE_TO_POINTER(sum));
    return sum;
}

/* Keeps the strands that pass through the heaviest frame, a call higher. Returns that frame, or NULL. */
static const struct frame *climb(const struct result *result, GArray *strands) {
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    uint32_t heaviest = 0;
    uint64_t most = 0;
    for (guint i = 0; i < strands->len; i++) {
        struct strand strand = g_array_index(strands, struct strand, i);
        uint32_t frame = strand.node ? node_at(result, strand.node).frame + 1 : 0;
        uint64_t sum = add_to(sums, frame, strand.value);
        if (sum > most) most = sum, heaviest = frame;
    }
    if (!heaviest) return NULL;
    for (guint i = strands->len; i-- > 0;) {
        struct strand *strand = &g_array_index(strands, struct strand, i);
        if (strand->node && node_at(result, strand->node).frame + 1 == heaviest)
            strand->node = node_at(result, strand->node).parent;
        else
            g_array_remove_index_fast(strands, i);
    }
    return frame_numbered(result, heaviest);
}

/* The node that called the place. Of a recursion, the outermost call counts. */
static uint32_t caller_of(const struct result *result, uint32_t node) {
    uint32_t place = result->blames[node].site;
    while (node && result->blames[node].site == place) node = node_at(result, node).parent;
    return node;
}

static uint32_t process_of(const struct result *result, uint32_t thread) {
    return thread < result->threads->len
               ? g_array_index(result->threads, struct result_thread, thread).process
               : 0;
}

/* `values` has one for each site. */
static struct callers *find(const struct result *result, const struct frame *place, const uint64_t *values) {
    struct callers callers = {g_ptr_array_new(), .is_only_thread = true, .is_only_process = true};
    g_autoptr(GArray) strands = g_array_new(FALSE, FALSE, sizeof(struct strand));
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    uint64_t most = 0;
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        if (!values[i] || site_place(result, site) != place) continue;
        struct strand strand = {caller_of(result, site->node), values[i]};
        g_array_append_val(strands, strand);
        if (most && site->thread != callers.thread) callers.is_only_thread = false;
        if (most && process_of(result, site->thread) != process_of(result, callers.thread))
            callers.is_only_process = false;
        uint64_t sum = add_to(by_thread, site->thread, strand.value);
        if (sum > most) most = sum, callers.thread = site->thread;
    }
    for (const struct frame *frame; callers.frames->len < CALLERS_MAX && (frame = climb(result, strands));) {
        g_ptr_array_add(callers.frames, (gpointer)frame);
        if (!callers.user_frame && place->owner != OWNER_USER && frame->owner == OWNER_USER &&
            frame->kind != FRAME_MARKER && !frame->is_wrapper)
            callers.user_frame = frame;
    }
    return g_memdup2(&callers, sizeof callers);
}

struct callers *site_callers(const struct result *result, const struct frame *place, enum metric metric) {
    g_autofree uint64_t *values = g_new(uint64_t, (size_t)result->sites->len + 1);
    for (guint i = 0; i < result->sites->len; i++)
        values[i] = g_array_index(result->sites, struct site, i).value[metric];
    return find(result, place, values);
}

struct callers *suspect_callers(const struct result *result, const struct frame *place) {
    g_autofree uint64_t *values = g_new0(uint64_t, (size_t)result->sites->len + 1);
    /* What came late and stayed long: a cache that was filled at the start, and garbage, weigh little. */
    for (guint i = 0; i < result->history->cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(result->history->cohorts, struct cohort, i);
        values[cohort->site] += cohort->bytes * (cohort->born + 1) * (cohort->died - cohort->born);
    }
    return find(result, place, values);
}

void callers_free(struct callers *callers) {
    g_ptr_array_unref(callers->frames);
    g_free(callers);
}
