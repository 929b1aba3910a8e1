#include "symbolizer/profile/growing_profile.h"

#include "base/order.h"
#include "symbolizer/profile/process_tree.h"

struct profile *growing_profile_new(const struct run_control *control) {
    struct profile *profile = g_new0(struct profile, 1);
    profile->control.version = control->version;
    profile->control.machine = control->machine;
    profile->control.stack_size = control->stack_size;
    profile->index.cut_ticks = UINT64_MAX;
    profile->strings = g_string_chunk_new(4096);
    process_tree_init(profile);
    return profile;
}

void growing_profile_free(struct profile *profile) {
    process_tree_free(profile);
    g_string_chunk_free(profile->strings);
    g_free(profile);
}

bool growing_profile_needs(const struct metadata *metadata) {
    return metadata->kind == METADATA_PROCESS || metadata->kind == METADATA_PLACE ||
           metadata->kind == METADATA_UNPLACE || metadata->kind == METADATA_RUNTIME;
}

struct additions {
    struct profile *profile;
    GArray *records;
};

static void keep(const struct metadata *metadata, void *data) {
    struct additions *additions = data;
    if (!growing_profile_needs(metadata)) return;
    struct metadata copy = *metadata;
    g_autofree char *text =
        g_strndup(metadata->text.data, metadata->kind == METADATA_PROCESS ? 0 : metadata->text.size);
    copy.text = metadata_string(g_string_chunk_insert_const(additions->profile->strings, text));
    g_array_append_val(additions->records, copy);
}

DEFINE_ORDER(by_time, struct metadata, ticks)

bool growing_profile_add(struct profile *profile, const uint8_t *records, size_t size) {
    g_autoptr(GArray) needed = g_array_new(FALSE, FALSE, sizeof(struct metadata));
    metadata_read(records, size, keep, &(struct additions){profile, needed});
    g_array_sort(needed, by_time);
    process_tree_add(profile, (const struct metadata *)needed->data, needed->len);
    return needed->len > 0;
}
