#include "symbolizer/scan/heap_at.h"

#include "base/order.h"
#include "symbolizer/analysis/live_blocks.h"
#include "symbolizer/analysis/page_ranges.h"
#include "symbolizer/analysis/replay.h"

/* What the scanner holds for each at most, in its tables and its forest. */
enum { BYTES_FOR_A_BLOCK = 56 };

/* In a block's `site`. A handle has its thread's index there. */
enum { IS_BLOCK, IS_OBJECT, IS_UNCOUNTED };

struct gathering {
    const struct profile_process *process;
    struct live_blocks blocks, handles;
    GTree *mappings;
    GArray *scratch;
    size_t blocks_max;
};

static void put(struct live_blocks *blocks, const struct decoded_event *event, uint32_t site) {
    if (event->address)
        *live_blocks_place(blocks, event->address, event->size, &(struct live_block){0}) =
            (struct charge){.site = site};
}

static void remove_range(struct live_blocks *blocks, uint64_t start, uint64_t size) {
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    live_blocks_list(blocks, start, size, addresses);
    for (guint i = 0; i < addresses->len; i++)
        live_blocks_take(blocks, g_array_index(addresses, uint64_t, i), &(struct live_block){0});
}

static void remove_handles(struct live_blocks *handles, uint32_t thread) {
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    live_blocks_list(handles, 0, UINT64_MAX, numbers);
    for (guint i = 0; i < numbers->len; i++) {
        struct live_block handle;
        if (live_blocks_find(handles, g_array_index(numbers, uint64_t, i), &handle) &&
            handle.charge.site == thread)
            live_blocks_take(handles, handle.address, &handle);
    }
}

static void map(struct gathering *gathering, const struct decoded_event *event, enum page_use use) {
    uint64_t start = event->address, end = start + event->size;
    if (end < start) return;
    page_ranges_take(gathering->mappings, start, end, g_array_set_size(gathering->scratch, 0));
    if (use != PAGES_OTHER)
        page_ranges_add(gathering->mappings, (struct page_range){.start = start, .end = end, .kind = use});
}

static void apply(struct gathering *gathering, const struct decoded_event *event, uint32_t thread) {
    switch (event->type) {
    case RECORD_ALLOCATE:
        return put(&gathering->blocks, event, IS_BLOCK);
    case RECORD_UNCOUNTED:
        if (!live_blocks_find(&gathering->blocks, event->address, &(struct live_block){0}))
            put(&gathering->blocks, event, IS_UNCOUNTED);
        return;
    case RECORD_OBJECT_BLOCK:
        return put(&gathering->blocks, event, IS_OBJECT);
    case RECORD_OBJECT:
        return put(&gathering->handles, event, thread);
    case RECORD_FREE:
    case RECORD_OBJECT_FREED:
        live_blocks_take(event->type == RECORD_FREE ? &gathering->blocks : &gathering->handles,
                         event->address, &(struct live_block){0});
        return;
    case RECORD_FREE_RANGE:
        return remove_range(&gathering->blocks, event->address, event->size);
    case RECORD_HEAP_GONE:
        return remove_handles(&gathering->handles, thread);
    case RECORD_MAP:
        return map(gathering, event, event->use);
    case RECORD_REMAP_FROM:
    case RECORD_REMAP_TO:
        return map(gathering, event, event->type == RECORD_REMAP_TO ? PAGES_COUNTED : PAGES_OTHER);
    default:
        return;
    }
}

static void on_events(void *context, const struct profile_thread *thread, const struct decoded_event *events,
                      size_t count) {
    struct gathering *gathering = context;
    uint64_t until = UINT64_MAX;
    const struct profile_process *heir = gathering->process;
    for (; heir && heir != thread->process; heir = heir->forked_from) until = heir->forked_at;
    if (!heir || gathering->blocks.count > gathering->blocks_max) return;
    for (size_t i = 0; i < count && events[i].ticks <= until; i++)
        apply(gathering, &events[i], thread->index);
}

static void on_milestone(void *context G_GNUC_UNUSED, const struct profile_process *process G_GNUC_UNUSED) {}

static uint64_t replay_until(struct gathering *gathering, const struct profile *profile,
                             struct code_table *code, uint64_t ticks) {
    const struct profile_process *eldest = gathering->process;
    while (eldest->forked_from) eldest = eldest->forked_from;
    struct roster roster;
    roster_init(&roster, profile);
    struct stack_table *stacks = stack_table_new();
    struct batches *batches =
        batches_new(profile, code, stacks, (struct walker_options){.mode = UNWIND_NONE});
    struct replay *replay = replay_new(
        &roster, batches, (struct replay_listener){on_events, on_milestone, on_milestone, gathering, NULL});
    replay_skip_before(replay, eldest->started_at);
    replay_advance(replay, ticks);
    uint64_t lost = replay_summary(replay)->lost_events;
    replay_free(replay);
    batches_free(batches);
    stack_table_free(stacks);
    roster_deinit(&roster);
    return lost;
}

/* Of two that start together, the larger holds the other. */
static int by_start(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    return span_start(a) != span_start(b) ? ORDER(span_start(a), span_start(b)) : ORDER(b->size, a->size);
}

/* Empties the table. With `objects`, those go there. */
static void take_spans(struct live_blocks *blocks, GArray *spans, GArray *objects) {
    struct block_walk walk = block_walk_begin(blocks);
    for (struct live_block block; block_walk_next(&walk, &block);)
        g_array_append_vals(objects && block.charge.site == IS_OBJECT ? objects : spans,
                            &(struct span){block.address, MIN(block.size, POOL_ADDRESS_BIT),
                                           objects && block.charge.site == IS_UNCOUNTED},
                            1);
    block_walk_end(&walk);
    live_blocks_deinit(blocks);
    g_array_sort(spans, by_start);
    if (objects) g_array_sort(objects, by_start);
}

/* An uncounted block can be recorded after its free, or with its size rounded up. So it gives way to any
 * other. */
static void set_inner_apart(struct heap_at *heap) {
    struct span *all = (struct span *)heap->blocks->data;
    guint kept = 0;
    for (guint i = 0; i < heap->blocks->len; i++) {
        struct span *last = kept ? &all[kept - 1] : NULL;
        if (last && last->is_uncounted)
            last->size = MIN((uint64_t)last->size, span_start(&all[i]) - span_start(last));
        if (!last || span_start(&all[i]) >= span_start(last) + last->size)
            all[kept++] = all[i];
        else if (!all[i].is_uncounted)
            g_array_append_val(heap->inner, all[i]);
    }
    g_array_set_size(heap->blocks, kept);
}

static GArray *spans_new(void) { return g_array_new(FALSE, FALSE, sizeof(struct span)); }

bool heap_at_init(struct heap_at *heap, const struct profile *profile, struct code_table *code,
                  const struct profile_process *process, uint64_t ticks, uint64_t room) {
    *heap = (struct heap_at){spans_new(), spans_new(), spans_new(), spans_new(), page_ranges_new(), 0};
    g_autoptr(GArray) scratch = g_array_new(FALSE, FALSE, sizeof(struct page_range));
    struct gathering gathering = {.process = process,
                                  .mappings = heap->mappings,
                                  .scratch = scratch,
                                  .blocks_max = MIN(room / BYTES_FOR_A_BLOCK, G_MAXINT)};
    heap->events_lost = replay_until(&gathering, profile, code, ticks);
    for (int cause = 0; cause < LOSS_CAUSES_MAX; cause++)
        if (cause != LOSS_METADATA) heap->events_lost += profile->control.lost[cause];
    bool fits = gathering.blocks.count <= gathering.blocks_max;
    if (!fits) live_blocks_deinit(&gathering.blocks);
    take_spans(&gathering.blocks, heap->blocks, heap->objects);
    take_spans(&gathering.handles, heap->handles, NULL);
    set_inner_apart(heap);
    return fits;
}

void heap_at_deinit(struct heap_at *heap) {
    g_array_unref(heap->blocks);
    g_array_unref(heap->inner);
    g_array_unref(heap->objects);
    g_array_unref(heap->handles);
    g_tree_unref(heap->mappings);
}

uint32_t spans_above(const GArray *spans, uint64_t address) {
    const struct span *all = (const struct span *)spans->data;
    if (!spans->len || address < span_start(all)) return 0;
    uint32_t last_below = 0;
    for (uint32_t count = spans->len; count > 1; count -= count / 2)
        if (span_start(&all[last_below + count / 2]) <= address) last_below += count / 2;
    return last_below + 1;
}

uint32_t spans_find(const GArray *spans, uint64_t address) {
    uint32_t number = spans_above(spans, address);
    const struct span *span = number ? &g_array_index(spans, struct span, number - 1) : NULL;
    return span && address - span_start(span) < MAX(span->size, 1) ? number : 0;
}
