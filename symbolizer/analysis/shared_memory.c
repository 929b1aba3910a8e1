#include "symbolizer/analysis/shared_memory.h"

#include "base/wide_keys.h"

GHashTable *shared_memory_new(void) {
    return g_hash_table_new_full(wide_key_hash, NULL, NULL, (GDestroyNotify)g_tree_unref);
}

static GTree *ensure_object(GHashTable *objects, uint64_t number) {
    GTree *object = g_hash_table_lookup(objects, (void *)number);
    if (!object) g_hash_table_insert(objects, (void *)number, object = page_ranges_new());
    return object;
}

void shared_memory_checkpoint(GHashTable *objects, struct checkpoint *checkpoint) {
    g_autofree void **numbers = g_hash_table_get_keys_as_array(objects, NULL);
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, g_hash_table_size(objects)); i < count; i++) {
        uint64_t number = checkpoint_number(checkpoint, checkpoint->restoring ? 0 : (uint64_t)numbers[i]);
        page_ranges_checkpoint(ensure_object(objects, number), checkpoint);
    }
}

static GArray *take_parts(GTree *object, const struct page_range *mapping) {
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct page_range));
    page_ranges_take(object, mapping->start + mapping->to_offset, mapping->end + mapping->to_offset, parts);
    return parts;
}

void shared_memory_hold(GHashTable *objects, const struct page_range *mapping,
                        void (*charge)(struct page_range *part, void *context), void *context) {
    GTree *object = ensure_object(objects, mapping->object);
    g_autoptr(GArray) parts = take_parts(object, mapping);
    uint64_t at = mapping->start + mapping->to_offset, end = mapping->end + mapping->to_offset;
    for (guint i = 0; at < end;) {
        const struct page_range *next = i < parts->len ? &g_array_index(parts, struct page_range, i) : NULL;
        struct page_range part = {.start = at, .end = next ? next->start : end, .charge.site = NO_SITE};
        if (next && next->start == at) part = g_array_index(parts, struct page_range, i++);
        if (charge && part.charge.site == NO_SITE) charge(&part, context);
        part.holders++;
        page_ranges_add(object, part);
        at = part.end;
    }
}

void shared_memory_release(GHashTable *objects, const struct page_range *mapping, GArray *out) {
    GTree *object = g_hash_table_lookup(objects, (void *)mapping->object);
    if (!object) return;

    g_autoptr(GArray) parts = take_parts(object, mapping);
    for (guint i = 0; i < parts->len; i++) {
        struct page_range part = g_array_index(parts, struct page_range, i);
        if (--part.holders) {
            page_ranges_add(object, part);
            continue;
        }
        part.start -= mapping->to_offset;
        part.end -= mapping->to_offset;
        g_array_append_val(out, part);
    }
    if (!g_tree_nnodes(object)) g_hash_table_remove(objects, (void *)mapping->object);
}
