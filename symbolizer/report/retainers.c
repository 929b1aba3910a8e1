#include "symbolizer/report/retainers.h"

#include "base/order.h"
#include "symbolizer/report/display.h"

static const struct path_step *step_at(const struct result *result, uint32_t path) {
    return &g_array_index(result->retention.steps, struct path_step, path);
}

static uint64_t bytes_of(GHashTable *sums, uint32_t path) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(sums, GUINT_TO_POINTER(path)));
}

/* Ties go to the path that the scan found first. Returns 0 if there is none. */
static uint32_t heaviest_below(const struct result *result, GHashTable *sums, uint32_t parent) {
    uint32_t best = 0;
    uint64_t most = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, sums);
    for (void *key, *value; g_hash_table_iter_next(&each, &key, &value);) {
        uint32_t path = GPOINTER_TO_UINT(key);
        uint64_t bytes = GPOINTER_TO_SIZE(value);
        if (step_at(result, path)->parent != parent || bytes < most || (bytes == most && path > best))
            continue;
        best = path;
        most = bytes;
    }
    return best;
}

struct kept_by *kept_by_find(const struct result *result, const struct frame *place, enum metric metric,
                             uint64_t value) {
    enum { TELLING_PART = 10 };
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    struct kept_by kept = {0};
    for (guint i = 0; i < result->retention.holdings->len; i++) {
        const struct holding *holding = &g_array_index(result->retention.holdings, struct holding, i);
        if (frame_numbered(result, holding->place) != place || (metric == METRIC_LOST && !holding->is_lost))
            continue;
        kept.of += holding->bytes;
        for (uint32_t path = holding->path; path; path = step_at(result, path)->parent)
            g_hash_table_insert(sums, GUINT_TO_POINTER(path),
                                GSIZE_TO_POINTER(bytes_of(sums, path) + holding->bytes));
    }
    if (!kept.of || (metric != METRIC_ALLOCATED && kept.of < value / TELLING_PART)) return NULL;
    kept.steps = g_ptr_array_new();
    uint32_t root = heaviest_below(result, sums, 0);
    for (uint32_t path = root; path && bytes_of(sums, path) > bytes_of(sums, root) / 2;
         path = heaviest_below(result, sums, path)) {
        g_ptr_array_add(kept.steps, (char *)step_at(result, path)->label);
        kept.bytes = bytes_of(sums, path);
    }
    return g_memdup2(&kept, sizeof kept);
}

void kept_by_free(struct kept_by *kept) {
    g_ptr_array_unref(kept->steps);
    g_free(kept);
}

char *kept_by_text(const struct kept_by *kept) {
    enum { NEGLIGIBLE_PART = 100 };
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < kept->steps->len; i++)
        g_string_append_printf(text, "%s%s", i ? " → " : "", (char *)kept->steps->pdata[i]);
    if (kept->of - kept->bytes > kept->of / NEGLIGIBLE_PART)
        g_string_append_printf(text, "  (%s)", display_percent(kept->bytes, kept->of).text);
    return g_string_free(text, FALSE);
}

struct share {
    uint32_t root;
    struct root_site site;
    bool is_estimate;
};

static int by_root_and_site(const void *left, const void *right) {
    const struct share *a = left, *b = right;
    return a->root != b->root ? ORDER(a->root, b->root)
                              : ORDER((uintptr_t)a->site.frame, (uintptr_t)b->site.frame);
}

static int by_falling_bytes(const void *left, const void *right) {
    return ORDER(((const struct heavy_root *)right)->bytes, ((const struct heavy_root *)left)->bytes);
}

static void offer_site(struct heavy_root *root, struct root_site site) {
    guint place = root->site_count;
    for (; place && root->sites[place - 1].bytes < site.bytes; place--)
        if (place < ROOT_SITES_MAX) root->sites[place] = root->sites[place - 1];
    if (place < ROOT_SITES_MAX) root->sites[place] = site;
    root->site_count = MIN(root->site_count + 1, ROOT_SITES_MAX);
}

static GArray *list_shares(const struct result *result) {
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(struct share));
    for (guint i = 0; i < result->retention.holdings->len; i++) {
        const struct holding *holding = &g_array_index(result->retention.holdings, struct holding, i);
        struct share share = {
            holding->path, {frame_numbered(result, holding->place), holding->bytes}, holding->is_estimate};
        while (step_at(result, share.root)->parent) share.root = step_at(result, share.root)->parent;
        if (!holding->is_lost) g_array_append_val(shares, share);
    }
    g_array_sort(shares, by_root_and_site);
    return shares;
}

GArray *heavy_roots(const struct result *result, guint limit) {
    g_autoptr(GArray) shares = list_shares(result);
    GArray *roots = g_array_new(FALSE, FALSE, sizeof(struct heavy_root));
    const struct share *all = (const struct share *)shares->data;
    for (guint first = 0, i = 0; first < shares->len; first = i) {
        if (!first || all[first].root != all[first - 1].root)
            g_array_append_vals(roots, &(struct heavy_root){.label = step_at(result, all[first].root)->label},
                                1);
        struct heavy_root *root = &g_array_index(roots, struct heavy_root, roots->len - 1);
        struct root_site site = {all[first].site.frame, 0};
        for (; i < shares->len && !by_root_and_site(&all[first], &all[i]); i++) {
            site.bytes += all[i].site.bytes;
            root->is_estimate |= all[i].is_estimate;
        }
        root->bytes += site.bytes;
        offer_site(root, site);
    }
    g_array_sort(roots, by_falling_bytes);
    return g_array_set_size(roots, MIN(roots->len, limit));
}
