#include "symbolizer/profile/profile.h"

struct profile_process *profile_process(const struct profile *profile, uint32_t id) {
    return g_hash_table_lookup(profile->process_by_id, GUINT_TO_POINTER(id));
}

struct profile_thread *profile_thread(const struct profile_process *process, uint32_t serial) {
    return g_hash_table_lookup(process->threads, GUINT_TO_POINTER(serial));
}

GPtrArray *profile_region_names(const struct profile *profile) {
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < profile->regions->len; i++) {
        char *name = (char *)g_array_index(profile->regions, struct profile_region, i).name;
        if (g_hash_table_add(seen, name)) g_ptr_array_add(names, name);
    }
    return names;
}
