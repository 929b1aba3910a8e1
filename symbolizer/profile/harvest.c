#include "symbolizer/profile/harvest.h"

#include "symbolizer/profile/jit_files.h"

void profile_harvest(const struct profile *profile, struct module_store *store) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint p = 0; p < profile->processes->len; p++) {
        const GPtrArray *ranges = ((struct profile_process *)profile->processes->pdata[p])->placements.ranges;
        for (guint r = 0; r < ranges->len; r++) {
            const GArray *range = ranges->pdata[r];
            for (guint i = 0; i < range->len; i++) {
                const struct placement *placement = &g_array_index(range, struct placement, i);
                if (placement->identity && g_hash_table_add(seen, (void *)placement->identity))
                    module_harvest(module_store_get(store, placement->path, placement->identity));
            }
        }
    }
    jit_files_harvest(profile);
}
