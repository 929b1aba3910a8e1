#include "symbolizer/profile/placements.h"

void placements_init(struct placements *placements) {
    placements->ranges = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
}

void placements_deinit(struct placements *placements) { g_ptr_array_unref(placements->ranges); }

static const struct placement *entries(const GArray *range) { return (const struct placement *)range->data; }

void placements_add(struct placements *placements, const struct placement *placement) {
    /* A range that is used again is nearly always a recent one. Missing it costs only time. */
    enum { LOOK_BACK = 64 };
    GPtrArray *ranges = placements->ranges;
    GArray *range = NULL;
    for (guint i = ranges->len; !range && i > 0 && i + LOOK_BACK > ranges->len; i--) {
        const struct placement *first = entries(ranges->pdata[i - 1]);
        if (first->start == placement->start && first->end == placement->end) range = ranges->pdata[i - 1];
    }
    if (!range) g_ptr_array_add(ranges, range = g_array_sized_new(FALSE, FALSE, sizeof *placement, 1));
    guint place = range->len;
    while (place && entries(range)[place - 1].ticks > placement->ticks) place--;
    g_array_insert_vals(range, place, placement, 1);
}

const struct placement *placements_find(const struct placements *placements, uint64_t address, uint64_t ticks,
                                        uint64_t *until) {
    const struct placement *latest = NULL;
    for (guint i = 0; i < placements->ranges->len; i++) {
        const GArray *range = placements->ranges->pdata[i];
        const struct placement *all = entries(range);
        if (address < all->start || address >= all->end) continue;
        size_t low = 0, high = range->len;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (all[middle].ticks <= ticks)
                low = middle + 1;
            else
                high = middle;
        }
        if (low < range->len) *until = MIN(*until, all[low].ticks);
        if (low && (!latest || all[low - 1].ticks >= latest->ticks)) latest = &all[low - 1];
    }
    return latest;
}
