#include "symbolizer/analysis/live_memory.h"

#include "symbolizer/analysis/estimate.h"
#include "symbolizer/analysis/live_blocks.h"
#include "symbolizer/analysis/live_objects.h"
#include "symbolizer/analysis/page_ranges.h"
#include "symbolizer/analysis/shared_memory.h"

struct thread_history {
    bool known, selected;
    uint64_t recent[MEMORY_KIND_COUNT][2]; /* its last two allocations, which can still be temporary */
    uint64_t recent_pages_end[2];
    /* What the next mapping is made of, after the first of its two records. */
    struct mapping_source {
        enum page_use use;
        uint64_t object, offset;
    } remapped, shared;
    bool maps_object_pages;
};

struct live_memory {
    struct accounts *accounts;
    struct history_builder *history_builder;
    struct selection selection;
    double sample_bytes;
    GArray *processes, *threads, *pieces;
    GHashTable *shared;
    struct live_objects *objects;
    bool in_window;
    uint64_t next_edge; /* the ticks at which that changes */
};

/* Whose event is being applied. */
struct actor {
    struct process_memory *memory;
    struct thread_history *history;
    uint32_t thread, process;
    const struct profile_process *source;
};

struct live_memory *live_memory_new(struct accounts *accounts, struct history_builder *history_builder,
                                    const struct selection *selection, uint64_t sample_bytes) {
    struct live_memory *live_memory = g_new(struct live_memory, 1);
    *live_memory = (struct live_memory){accounts,
                                        history_builder,
                                        *selection,
                                        (double)sample_bytes,
                                        g_array_new(FALSE, TRUE, sizeof(struct process_memory)),
                                        g_array_new(FALSE, TRUE, sizeof(struct thread_history)),
                                        g_array_new(FALSE, FALSE, sizeof(struct page_range)),
                                        shared_memory_new(),
                                        live_objects_new(accounts, history_builder),
                                        false,
                                        0};
    return live_memory;
}

void live_memory_free(struct live_memory *live_memory) {
    for (guint i = 0; i < live_memory->processes->len; i++) {
        struct process_memory *memory = &g_array_index(live_memory->processes, struct process_memory, i);
        live_blocks_deinit(&memory->blocks);
        g_clear_pointer(&memory->pages, g_tree_unref);
    }
    g_array_unref(live_memory->processes);
    g_array_unref(live_memory->threads);
    g_array_unref(live_memory->pieces);
    g_hash_table_unref(live_memory->shared);
    live_objects_free(live_memory->objects);
    g_free(live_memory);
}

static struct thread_history *history_of(struct live_memory *live_memory, uint32_t thread) {
    if (thread >= live_memory->threads->len) g_array_set_size(live_memory->threads, thread + 1);
    return &g_array_index(live_memory->threads, struct thread_history, thread);
}

static struct process_memory *memory_of(struct live_memory *live_memory, uint32_t process) {
    if (process >= live_memory->processes->len) g_array_set_size(live_memory->processes, process + 1);
    struct process_memory *memory = &g_array_index(live_memory->processes, struct process_memory, process);
    if (!memory->pages) memory->pages = page_ranges_new();
    return memory;
}

static G_GNUC_NO_INLINE void cross_edges(struct live_memory *live_memory, uint64_t ticks) {
    struct accounts *accounts = live_memory->accounts;
    const GArray *windows = live_memory->selection.windows;
    for (; accounts->window < windows->len; accounts_end_window(accounts)) {
        const struct window *window = &g_array_index(windows, struct window, accounts->window);
        if (ticks > window->to) continue;
        live_memory->in_window = ticks >= window->from;
        live_memory->next_edge = live_memory->in_window ? MAX(window->to, window->to + 1) : window->from;
        accounts->older_freed = 0;
        return;
    }
    live_memory->in_window = false;
    live_memory->next_edge = UINT64_MAX;
}

static inline void move_to(struct live_memory *live_memory, uint64_t ticks) {
    if (G_UNLIKELY(ticks >= live_memory->next_edge)) cross_edges(live_memory, ticks);
    if (live_memory->history_builder) history_builder_move_to(live_memory->history_builder, ticks);
}

static inline void take(struct live_memory *live_memory, struct charge *charge, enum memory_kind memory,
                        uint64_t bytes) {
    if (charge->site >= OUTSIDE_SITE) return;
    accounts_allocate(live_memory->accounts, charge->site, bytes);
    if (live_memory->history_builder)
        history_builder_allocated(live_memory->history_builder, charge, memory, bytes);
}

/* Returns the account, if the bytes were allocated in the present window. */
static inline struct account *give_back(struct live_memory *live_memory, struct charge charge, uint64_t bytes,
                                        bool leaked) {
    if (live_memory->history_builder && charge.site < OUTSIDE_SITE)
        history_builder_released(
            live_memory->history_builder, charge,
            counted_as(live_memory->accounts, account_at(live_memory->accounts, charge.site)), bytes, leaked,
            FATE_EXACT);
    struct account *account = accounts_free(live_memory->accounts, charge, bytes);
    if (account && leaked) account->site.value[METRIC_LEAKED] += bytes;
    return account;
}

static inline struct charge charge_for(struct live_memory *live_memory, const struct actor *actor,
                                       const struct decoded_event *event, enum memory_kind memory) {
    uint64_t *recent = actor->history->recent[memory];
    recent[1] = recent[0];
    recent[0] = event->address;
    if (!actor->history->selected || !live_memory->selection.memory[memory])
        return (struct charge){.site = NO_SITE};
    if (!live_memory->in_window)
        return (struct charge){.site = live_memory->selection.above_start ? OUTSIDE_SITE : NO_SITE};
    return (struct charge){
        accounts_site(live_memory->accounts, event->stack, actor->thread, actor->process, memory),
        live_memory->accounts->window, 0};
}

static inline void allocate_block(struct live_memory *live_memory, const struct actor *actor,
                                  const struct decoded_event *event) {
    struct live_block block = {event->address, event->size,
                               charge_for(live_memory, actor, event, MEMORY_HEAP)};
    if (block.charge.site == NO_SITE || !block.address) return;
    uint64_t count = 1;
    if (G_UNLIKELY(live_memory->sample_bytes)) {
        struct estimate estimate = estimate_from_sample(block.size, live_memory->sample_bytes);
        block.size = estimate.bytes;
        count = estimate.count_parts;
    }
    /* A block at the same address: its free was lost, or bypassed the hooks. */
    struct live_block old;
    struct charge *slot = live_blocks_place(&actor->memory->blocks, block.address, block.size, &old);
    if (G_UNLIKELY(old.address)) give_back(live_memory, old.charge, old.size, false);
    take(live_memory, &block.charge, MEMORY_HEAP, block.size);
    *slot = block.charge;
    if (block.charge.site != OUTSIDE_SITE)
        account_at(live_memory->accounts, block.charge.site)->site.value[METRIC_ALLOCATIONS] += count;
}

/* A region's objects mostly go into pages that are older than the region, and so would not show. */
static bool objects_stand_for_pages(const struct live_memory *live_memory, const struct actor *actor) {
    return live_memory->selection.memory[MEMORY_OBJECTS] && live_memory->accounts->objects_are_inner &&
           (live_memory->selection.above_start || actor->source->objects_lack_pages);
}

static void allocate_object(struct live_memory *live_memory, const struct actor *actor,
                            const struct decoded_event *event) {
    struct charge charge = charge_for(live_memory, actor, event, MEMORY_OBJECTS);
    if (charge.site >= OUTSIDE_SITE || !event->address) return;
    struct estimate estimate =
        estimate_from_sample(event->size, (double)MAX(actor->source->object_sample_bytes >> event->use, 1));
    struct live_block old;
    struct charge *slot = live_blocks_place(&actor->memory->blocks, event->address, estimate.bytes, &old);
    if (old.address) give_back(live_memory, old.charge, old.size, false);
    struct accounts *accounts = live_memory->accounts;
    struct account *account = account_at(accounts, charge.site);
    account->has_addresses = true;
    account->site.stands_for_pages = objects_stand_for_pages(live_memory, actor);
    if (!accounts->objects_are_inner) account->site.value[METRIC_ALLOCATIONS] += estimate.count_parts;
    if (is_inner(accounts, account))
        accounts_allocate_inner(accounts, charge.site, estimate.bytes);
    else
        accounts_allocate(accounts, charge.site, estimate.bytes);
    if (live_memory->history_builder)
        history_builder_allocated(live_memory->history_builder, &charge, counted_as(accounts, account),
                                  estimate.bytes);
    *slot = charge;
}

static inline void free_block(struct live_memory *live_memory, const struct actor *actor, uint64_t address) {
    struct live_block block;
    if (!live_blocks_take(&actor->memory->blocks, address, &block)) return;
    struct account *account = give_back(live_memory, block.charge, block.size, false);
    const uint64_t *recent = actor->history->recent[MEMORY_HEAP];
    if (G_LIKELY(account))
        account->site.value[METRIC_TEMPORARY] +=
            (account->site.thread == actor->thread) & ((recent[0] == address) | (recent[1] == address));
}

static void free_range(struct live_memory *live_memory, const struct actor *actor,
                       const struct decoded_event *event) {
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    live_blocks_list(&actor->memory->blocks, event->address, event->size, addresses);
    for (guint i = 0; i < addresses->len; i++)
        free_block(live_memory, actor, g_array_index(addresses, uint64_t, i));
}

/* `actor` is NULL when the process has ended. */
static void release_charged(struct live_memory *live_memory, const struct actor *actor,
                            const struct page_range *piece, bool leaked) {
    struct account *account = give_back(live_memory, piece->charge, piece->end - piece->start, leaked);
    for (int i = 0; i < 2 && actor && account && account->site.thread == actor->thread; i++) {
        struct thread_history *history = actor->history;
        if (history->recent[MEMORY_MAPPED][i] != piece->start || history->recent_pages_end[i] != piece->end)
            continue;
        account->site.value[METRIC_TEMPORARY]++;
        history->recent_pages_end[i] = 0;
        break;
    }
}

static void release_pages(struct live_memory *live_memory, const struct actor *actor,
                          const struct page_range *piece, bool leaked) {
    if (!piece->object) release_charged(live_memory, actor, piece, leaked);
    if (!piece->object || !piece->is_writable) return;
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct page_range));
    shared_memory_release(live_memory->shared, piece, parts);
    for (guint i = 0; i < parts->len; i++)
        release_charged(live_memory, actor, &g_array_index(parts, struct page_range, i), leaked);
}

/* One call is one allocation, however many pieces it makes writable. */
struct page_call {
    struct live_memory *live_memory;
    const struct actor *actor;
    const struct decoded_event *event;
    bool started, is_left_out;
    struct charge charge;
};

static void charge_pages(struct page_range *piece, void *context) {
    struct page_call *call = context;
    if (!call->started) {
        uint64_t *ends = call->actor->history->recent_pages_end;
        ends[1] = ends[0];
        ends[0] = call->event->address + call->event->size;
        call->charge = call->is_left_out
                           ? (struct charge){.site = NO_SITE}
                           : charge_for(call->live_memory, call->actor, call->event, MEMORY_MAPPED);
        if (call->charge.site < OUTSIDE_SITE)
            account_at(call->live_memory->accounts, call->charge.site)->site.value[METRIC_ALLOCATIONS]++;
    }
    call->started = true;
    piece->charge = call->charge;
    piece->origin = call->charge.site < OUTSIDE_SITE ? call->charge.site + 1 : 0;
    take(call->live_memory, &piece->charge, MEMORY_MAPPED, piece->end - piece->start);
}

static void add_pages(struct page_call *call, struct page_range range) {
    range.charge = (struct charge){.site = NO_SITE};
    if (range.is_writable && range.object)
        shared_memory_hold(call->live_memory->shared, &range, charge_pages, call);
    if (range.is_writable && !range.object) charge_pages(&range, call);
    page_ranges_add(call->actor->memory->pages, range);
}

static const struct page_range *take_pieces(const struct page_call *call, uint64_t start, uint64_t end) {
    GArray *pieces = g_array_set_size(call->live_memory->pieces, 0);
    page_ranges_take(call->actor->memory->pages, start, end, pieces);
    return (const struct page_range *)pieces->data;
}

static void unmap_pages(const struct page_call *call, uint64_t start, uint64_t end) {
    const struct page_range *pieces = take_pieces(call, start, end);
    for (guint i = 0; i < call->live_memory->pieces->len; i++)
        release_pages(call->live_memory, call->actor, &pieces[i], false);
}

static void map_pages(struct page_call *call, struct mapping_source source) {
    uint64_t start = call->event->address, end = start + call->event->size;
    unmap_pages(call, start, end);
    if (source.use == PAGES_OTHER || source.offset + call->event->size < source.offset) return;
    uint32_t site = source.use == PAGES_UNSEEN
                        ? charge_for(call->live_memory, call->actor, call->event, MEMORY_MAPPED).site
                        : NO_SITE;
    add_pages(call, (struct page_range){.stack = call->event->stack,
                                        .kind = source.use,
                                        .origin = site < OUTSIDE_SITE ? site + 1 : 0,
                                        .start = start,
                                        .end = end,
                                        .is_writable = pages_are_counted(source.use),
                                        .object = source.object,
                                        .to_offset = source.offset - start});
}

static void protect_pages(struct page_call *call) {
    const struct decoded_event *event = call->event;
    const struct page_range *pieces = take_pieces(call, event->address, event->address + event->size);
    for (guint i = 0; i < call->live_memory->pieces->len; i++) {
        struct page_range piece = pieces[i];
        if (piece.is_writable == (event->use == PAGES_COUNTED)) {
            page_ranges_add(call->actor->memory->pages, piece);
            continue;
        }
        release_pages(call->live_memory, call->actor, &piece, false);
        piece.is_writable = !piece.is_writable;
        add_pages(call, piece);
    }
}

/* mprotect can have split the mapping. */
static void detach_pages(const struct page_call *call) {
    GTree *pages = call->actor->memory->pages;
    uint64_t end = call->event->address;
    const struct page_range *first = page_ranges_find(pages, end);
    for (const struct page_range *range = first;
         range && range->object && range->object == first->object && range->to_offset == first->to_offset;
         range = page_ranges_find(pages, end))
        end = range->end;
    unmap_pages(call, call->event->address, end);
}

static struct mapping_source source_at(GTree *pages, uint64_t address) {
    const struct page_range *range = page_ranges_find(pages, address);
    if (!range) return (struct mapping_source){PAGES_OTHER, 0, 0};
    enum page_use reserved = range->kind > PAGES_COUNTED ? range->kind : PAGES_RESERVED;
    return (struct mapping_source){range->is_writable ? PAGES_COUNTED : reserved, range->object,
                                   address + range->to_offset};
}

static void apply_page_event(struct live_memory *live_memory, const struct actor *actor,
                             const struct decoded_event *event) {
    struct thread_history *history = actor->history;
    struct page_call call = {.live_memory = live_memory, .actor = actor, .event = event};
    call.is_left_out = history->maps_object_pages && objects_stand_for_pages(live_memory, actor);
    history->maps_object_pages = event->type == RECORD_OBJECT_PAGES;
    if (event->type == RECORD_SHARE)
        history->shared = (struct mapping_source){0, event->address, event->size};
    if (event->address + event->size < event->address) return;
    switch (event->type) {
    case RECORD_MAP:
        return map_pages(&call, (struct mapping_source){event->use, 0, 0});
    case RECORD_MAP_SHARED:
        history->shared.use = event->use;
        map_pages(&call, history->shared);
        history->shared = (struct mapping_source){0};
        return;
    case RECORD_PROTECT:
        return protect_pages(&call);
    case RECORD_REMAP_FROM:
        history->remapped = source_at(actor->memory->pages, event->address);
        return unmap_pages(&call, event->address, event->address + event->size);
    case RECORD_REMAP_TO:
        return map_pages(&call, history->remapped);
    case RECORD_DETACH:
        return detach_pages(&call);
    default:
        return;
    }
}

static void on_events(void *context, const struct profile_thread *thread, const struct decoded_event *events,
                      size_t count) {
    struct live_memory *live_memory = context;
    struct actor actor = {memory_of(live_memory, thread->process->index),
                          history_of(live_memory, thread->index), thread->index, thread->process->index,
                          thread->process};
    if (!actor.history->known)
        actor.history->selected = live_memory->selection.takes_thread(thread, live_memory->selection.context);
    actor.history->known = true;
    for (size_t i = 0; i < count; i++) {
        move_to(live_memory, events[i].ticks);
        if (events[i].type == RECORD_ALLOCATE)
            allocate_block(live_memory, &actor, &events[i]);
        else if (events[i].type == RECORD_FREE)
            free_block(live_memory, &actor, events[i].address);
        else if (events[i].type == RECORD_FREE_RANGE)
            free_range(live_memory, &actor, &events[i]);
        else if (events[i].type == RECORD_OBJECT_BLOCK)
            allocate_object(live_memory, &actor, &events[i]);
        else if (events[i].type == RECORD_OBJECT)
            live_objects_add(live_memory->objects, thread, &events[i],
                             charge_for(live_memory, &actor, &events[i], MEMORY_OBJECTS));
        else if (events[i].type > RECORD_OBJECT && events[i].type <= RECORD_HEAP_GONE)
            live_objects_apply(live_memory->objects, thread, &events[i]);
        else if (events[i].type != RECORD_UNCOUNTED)
            apply_page_event(live_memory, &actor, &events[i]);
    }
}

static void on_forked(void *context, const struct profile_process *child) {
    struct live_memory *live_memory = context;
    GTree *parents = memory_of(live_memory, child->forked_from->index)->pages;
    struct process_memory *memory = memory_of(live_memory, child->index);
    if (g_tree_nnodes(memory->pages)) return;
    g_tree_unref(memory->pages);
    memory->pages = page_ranges_inherit(parents);
    for (GTreeNode *node = g_tree_node_first(memory->pages); node; node = g_tree_node_next(node)) {
        const struct page_range *range = g_tree_node_key(node);
        if (range->object && range->is_writable) shared_memory_hold(live_memory->shared, range, NULL, NULL);
    }
}

static void drop_all(struct live_memory *live_memory, uint32_t process, bool leaked) {
    struct process_memory *memory = memory_of(live_memory, process);
    live_objects_end_process(live_memory->objects, process, leaked);
    g_auto(BlockWalk) walk = block_walk_begin(&memory->blocks);
    for (struct live_block block; block_walk_next(&walk, &block);)
        give_back(live_memory, block.charge, block.size, leaked);
    live_blocks_deinit(&memory->blocks);
    for (GTreeNode *node = memory->pages ? g_tree_node_first(memory->pages) : NULL; node;
         node = g_tree_node_next(node))
        release_pages(live_memory, NULL, g_tree_node_key(node), leaked);
    g_clear_pointer(&memory->pages, g_tree_unref);
}

static void on_ended(void *context, const struct profile_process *process) {
    move_to(context, process->ended_at);
    drop_all(context, process->index, process->end != END_EXEC);
}

struct replay_listener live_memory_listener(struct live_memory *live_memory) {
    return (struct replay_listener){
        .events = on_events, .forked = on_forked, .ended = on_ended, .context = live_memory};
}

const struct process_memory *live_memory_of(struct live_memory *live_memory, uint32_t process) {
    return memory_of(live_memory, process);
}

bool live_memory_find_object(const struct live_memory *live_memory, uint32_t process, uint64_t number,
                             struct live_block *out) {
    return live_objects_find(live_memory->objects, process, number, out);
}

uint32_t live_memory_mapper(const struct live_memory *live_memory, const struct page_range *range,
                            uint64_t address) {
    GTree *object = range->object ? g_hash_table_lookup(live_memory->shared, (void *)range->object) : NULL;
    if (range->object) range = object ? page_ranges_find(object, address + range->to_offset) : NULL;
    return range && range->origin ? range->origin - 1 : NO_SITE;
}

void live_memory_fix_peak(struct live_memory *live_memory, uint64_t ticks) {
    move_to(live_memory, ticks);
    accounts_fix_peak(live_memory->accounts);
}

void live_memory_finish(struct live_memory *live_memory) {
    if (live_memory->history_builder) history_builder_pass_end(live_memory->history_builder);
    for (guint i = 0; i < live_memory->processes->len; i++) drop_all(live_memory, i, true);
    accounts_close(live_memory->accounts);
    for (guint i = 0; i < live_memory->accounts->sites->len; i++) {
        struct site *site = &account_at(live_memory->accounts, i)->site;
        if (site->memory == MEMORY_MAPPED || (site->memory == MEMORY_HEAP && !live_memory->sample_bytes))
            continue;
        site->value[METRIC_ALLOCATIONS] = (site->value[METRIC_ALLOCATIONS] + COUNT_PARTS / 2) / COUNT_PARTS;
        /* The allocations in between were not seen. */
        site->value[METRIC_TEMPORARY] = 0;
    }
}

static void checkpoint_source(struct mapping_source *source, struct checkpoint *checkpoint) {
    CHECKPOINT_FIELD(checkpoint, source->use);
    CHECKPOINT_FIELD(checkpoint, source->object);
    CHECKPOINT_FIELD(checkpoint, source->offset);
}

static void checkpoint_thread(struct thread_history *history, struct checkpoint *checkpoint) {
    for (int i = 0; i < 2; i++) {
        for (int memory = 0; memory < MEMORY_KIND_COUNT; memory++)
            CHECKPOINT_FIELD(checkpoint, history->recent[memory][i]);
        CHECKPOINT_FIELD(checkpoint, history->recent_pages_end[i]);
    }
    checkpoint_source(&history->remapped, checkpoint);
    checkpoint_source(&history->shared, checkpoint);
    CHECKPOINT_FIELD(checkpoint, history->maps_object_pages);
}

void live_memory_checkpoint(struct live_memory *live_memory, struct checkpoint *checkpoint) {
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, live_memory->processes->len); i < count; i++) {
        struct process_memory *memory =
            memory_of(live_memory, checkpoint_index(checkpoint, NUMBER_OF_PROCESS, i));
        live_blocks_checkpoint(&memory->blocks, checkpoint);
        page_ranges_checkpoint(memory->pages, checkpoint);
    }
    for (uint32_t i = 0, count = checkpoint_count(checkpoint, live_memory->threads->len); i < count; i++)
        checkpoint_thread(history_of(live_memory, checkpoint_index(checkpoint, NUMBER_OF_THREAD, i)),
                          checkpoint);
    shared_memory_checkpoint(live_memory->shared, checkpoint);
    live_objects_checkpoint(live_memory->objects, checkpoint);
    CHECKPOINT_FIELD(checkpoint, live_memory->in_window);
    CHECKPOINT_FIELD(checkpoint, live_memory->next_edge);
}
