#include "symbolizer/analysis/page_ranges.h"

#include "base/order.h"

static int by_end(const void *a, const void *b, void *unused) {
    (void)unused;
    uint64_t x = ((const struct page_range *)a)->end, y = ((const struct page_range *)b)->end;
    return ORDER(x, y);
}

GTree *page_ranges_new(void) { return g_tree_new_full(by_end, NULL, g_free, NULL); }

void page_ranges_add(GTree *ranges, struct page_range range) {
    if (range.start < range.end) g_tree_insert(ranges, g_memdup2(&range, sizeof range), NULL);
}

GTree *page_ranges_inherit(GTree *parent) {
    GTree *ranges = page_ranges_new();
    for (GTreeNode *node = g_tree_node_first(parent); node; node = g_tree_node_next(node)) {
        struct page_range range = *(struct page_range *)g_tree_node_key(node);
        range.charge.site = NO_SITE;
        page_ranges_add(ranges, range);
    }
    return ranges;
}

static const struct page_range *first_ending_after(GTree *ranges, uint64_t address) {
    GTreeNode *node = g_tree_upper_bound(ranges, &(struct page_range){.end = address});
    return node ? g_tree_node_key(node) : NULL;
}

const struct page_range *page_ranges_find(GTree *ranges, uint64_t address) {
    const struct page_range *range = first_ending_after(ranges, address);
    return range && range->start <= address ? range : NULL;
}

uint64_t page_ranges_next_edge(GTree *ranges, uint64_t address) {
    const struct page_range *range = first_ending_after(ranges, address);
    return !range ? UINT64_MAX : range->start > address ? range->start : range->end;
}

void page_ranges_take(GTree *ranges, uint64_t start, uint64_t end, GArray *out) {
    for (const struct page_range *found;
         start < end && (found = first_ending_after(ranges, start)) && found->start < end;) {
        struct page_range below = *found, above = *found, piece = *found;
        g_tree_remove(ranges, &piece);
        below.end = piece.start = MAX(piece.start, start);
        above.start = piece.end = MIN(piece.end, end);
        page_ranges_add(ranges, below);
        page_ranges_add(ranges, above);
        g_array_append_val(out, piece);
    }
}

void page_ranges_checkpoint(GTree *ranges, struct checkpoint *checkpoint) {
    GTreeNode *node = checkpoint->restoring ? NULL : g_tree_node_first(ranges);
    for (uint32_t left = checkpoint_count(checkpoint, (size_t)g_tree_nnodes(ranges)); left; left--) {
        struct page_range range = node ? *(struct page_range *)g_tree_node_key(node) : (struct page_range){0};
        CHECKPOINT_FIELD(checkpoint, range.start);
        CHECKPOINT_FIELD(checkpoint, range.end);
        checkpoint_charge(checkpoint, &range.charge);
        CHECKPOINT_FIELD(checkpoint, range.is_writable);
        CHECKPOINT_FIELD(checkpoint, range.kind);
        CHECKPOINT_FIELD(checkpoint, range.origin);
        checkpoint_require(checkpoint, !checkpoint->restoring || range.origin <= checkpoint->site_count);
        range.stack = checkpoint_index(checkpoint, NUMBER_OF_STACK, range.stack);
        CHECKPOINT_FIELD(checkpoint, range.object);
        CHECKPOINT_FIELD(checkpoint, range.to_offset);
        CHECKPOINT_FIELD(checkpoint, range.holders);
        if (node)
            node = g_tree_node_next(node);
        else
            page_ranges_add(ranges, range);
    }
}

void page_ranges_put(GTree *ranges, struct page_range range) {
    g_autoptr(GArray) replaced = g_array_new(FALSE, FALSE, sizeof(struct page_range));
    page_ranges_take(ranges, range.start, range.end, replaced);
    page_ranges_add(ranges, range);
}

/* The news that memtrack has unmapped something can come after a thread's stack has taken its place. */
static void remove_own(GTree *known, const struct known_range *range) {
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct page_range));
    page_ranges_take(known, range->start, range->end, pieces);
    for (guint i = 0; i < pieces->len; i++)
        if (g_array_index(pieces, struct page_range, i).kind != RANGE_OWN)
            page_ranges_add(known, g_array_index(pieces, struct page_range, i));
}

GTree *page_ranges_known(const struct profile_process *process) {
    GTree *known = page_ranges_new();
    g_autoptr(GPtrArray) line = g_ptr_array_new();
    for (; process; process = process->forked_from) g_ptr_array_add(line, process->known_ranges);
    for (guint p = line->len; p-- > 0;) {
        const GArray *ranges = line->pdata[p];
        for (guint i = 0; i < ranges->len; i++) {
            const struct known_range *range = &g_array_index(ranges, struct known_range, i);
            if (range->kind == RANGE_OWN_NO_MORE)
                remove_own(known, range);
            else
                page_ranges_put(known, (struct page_range){
                                           .start = range->start, .end = range->end, .kind = range->kind});
        }
    }
    return known;
}
