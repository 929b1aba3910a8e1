#include "symbolizer/report/top_sites.h"

#include <string.h>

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
static void find_allocator(const struct result *result, enum metric metric, struct top_site *top) {
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        struct blame charge = result->blames[site->node];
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
    g_autofree uint64_t *values = g_new0(uint64_t, (size_t)result->frames->len + 1);
    g_autofree uint64_t *below = g_new0(uint64_t, (size_t)result->frames->len + 1);
    g_autofree bool *estimated = g_new0(bool, (size_t)result->frames->len + 1);
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        uint32_t place = result->blames[site->node].site;
        values[place] += site->value[metric];
        if (site->is_below_lost) below[place] += site->value[metric];
        estimated[place] |= site->value[metric] && site_is_estimate(result, site);
    }

    GArray *top = g_array_new(FALSE, FALSE, sizeof(struct top_site));
    for (uint32_t i = 0; i <= result->frames->len; i++) {
        const struct frame *frame = frame_numbered(result, i);
        if (values[i] && frame->is_remainder == remainders)
            offer(
                top, limit,
                (struct top_site){
                    .frame = frame, .value = values[i], .below_lost = below[i], .is_estimate = estimated[i]});
    }
    for (guint i = 0; i < top->len; i++)
        find_allocator(result, metric, &g_array_index(top, struct top_site, i));
    return top;
}

GArray *top_sites(const struct result *result, enum metric metric, guint limit) {
    return rank(result, metric, limit, false);
}

GArray *top_remainders(const struct result *result, enum metric metric) {
    return rank(result, metric, G_MAXUINT, true);
}
