#include "symbolizer/analysis/ledger.h"

#include <math.h>

#include "symbolizer/analysis/live_blocks.h"
#include "symbolizer/analysis/page_ranges.h"

/* An estimated count is kept in these parts of one, so that rounding each sample adds no bias. */
enum { COUNT_PARTS = 1024, PREFETCH_AHEAD = 8 };

struct process_memory {
    struct live_blocks blocks;
    GTree *pages;
};

struct thread_history {
    bool known, selected;
    uint64_t recent[MEMORY_KIND_COUNT][2]; /* its last two allocations, which can still be temporary */
    uint64_t recent_pages_end[2];
    int remapped_use; /* of the pages that a mremap in progress gave up */
};

struct ledger {
    struct accounts *accounts;
    struct historian *historian;
    struct selection selection;
    double sample_bytes;
    GArray *processes, *threads, *pieces;
    bool in_window;
    uint64_t next_edge; /* the ticks at which that changes */
};

/* Whose event is being applied. */
struct actor {
    struct process_memory *memory;
    struct thread_history *history;
    uint32_t thread, process;
};

struct ledger *ledger_new(struct accounts *accounts, struct historian *historian,
                          const struct selection *selection, uint64_t sample_bytes) {
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){accounts,
                              historian,
                              *selection,
                              (double)sample_bytes,
                              g_array_new(FALSE, TRUE, sizeof(struct process_memory)),
                              g_array_new(FALSE, TRUE, sizeof(struct thread_history)),
                              g_array_new(FALSE, FALSE, sizeof(struct page_range)),
                              false,
                              0};
    return ledger;
}

static struct process_memory *memory_of(struct ledger *ledger, uint32_t process) {
    if (process >= ledger->processes->len) g_array_set_size(ledger->processes, process + 1);
    struct process_memory *memory = &g_array_index(ledger->processes, struct process_memory, process);
    if (!memory->pages) memory->pages = page_ranges_new();
    return memory;
}

static G_GNUC_NO_INLINE void cross_edges(struct ledger *ledger, uint64_t ticks) {
    struct accounts *accounts = ledger->accounts;
    const GArray *windows = ledger->selection.windows;
    for (; accounts->window < windows->len; accounts_end_window(accounts)) {
        const struct window *window = &g_array_index(windows, struct window, accounts->window);
        if (ticks > window->to) continue;
        ledger->in_window = ticks >= window->from;
        ledger->next_edge = ledger->in_window ? MAX(window->to, window->to + 1) : window->from;
        accounts->older_freed = 0;
        return;
    }
    ledger->in_window = false;
    ledger->next_edge = UINT64_MAX;
}

static inline void move_to(struct ledger *ledger, uint64_t ticks) {
    if (G_UNLIKELY(ticks >= ledger->next_edge)) cross_edges(ledger, ticks);
    if (ledger->historian) historian_move_to(ledger->historian, ticks);
}

static inline void take(struct ledger *ledger, struct charge *charge, enum memory_kind memory,
                        uint64_t bytes) {
    if (charge->site >= OUTSIDE_SITE) return;
    accounts_allocate(ledger->accounts, charge->site, bytes);
    if (ledger->historian) historian_allocated(ledger->historian, charge, memory, bytes);
}

/* Returns the account, if the bytes were allocated in the present window. */
static inline struct account *give_back(struct ledger *ledger, struct charge charge, uint64_t bytes,
                                        bool leaked) {
    if (ledger->historian && charge.site < OUTSIDE_SITE)
        historian_released(ledger->historian, charge, account_at(ledger->accounts, charge.site)->site.memory,
                           bytes, leaked);
    struct account *account = accounts_free(ledger->accounts, charge, bytes);
    if (account && leaked) account->site.value[METRIC_LEAKED] += bytes;
    return account;
}

static inline struct charge charge_for(struct ledger *ledger, const struct actor *actor,
                                       const struct decoded_event *event, enum memory_kind memory) {
    uint64_t *recent = actor->history->recent[memory];
    recent[1] = recent[0];
    recent[0] = event->address;
    if (!actor->history->selected || !ledger->selection.memory[memory])
        return (struct charge){.site = NO_SITE};
    if (!ledger->in_window)
        return (struct charge){.site = ledger->selection.above_start ? OUTSIDE_SITE : NO_SITE};
    return (struct charge){
        accounts_site(ledger->accounts, event->stack, actor->thread, actor->process, memory),
        ledger->accounts->window, 0};
}

static inline void allocate_block(struct ledger *ledger, const struct actor *actor,
                                  const struct decoded_event *event) {
    struct live_block block = {event->address, event->size, charge_for(ledger, actor, event, MEMORY_HEAP)};
    if (block.charge.site == NO_SITE || !block.address) return;
    uint64_t count = 1;
    if (G_UNLIKELY(ledger->sample_bytes)) {
        double size = (double)MAX(block.size, 1), chance = -expm1(-size / ledger->sample_bytes);
        block.size = (uint64_t)fmin(round(size / chance), 0x1p62);
        count = (uint64_t)fmin(round(COUNT_PARTS / chance), 0x1p62);
    }
    /* A block at the same address: its free was lost, or bypassed the hooks. */
    struct live_block *slot = live_blocks_place(&actor->memory->blocks, block.address);
    if (G_UNLIKELY(slot->address)) give_back(ledger, slot->charge, slot->size, false);
    take(ledger, &block.charge, MEMORY_HEAP, block.size);
    *slot = block;
    if (block.charge.site != OUTSIDE_SITE)
        account_at(ledger->accounts, block.charge.site)->site.value[METRIC_ALLOCATIONS] += count;
}

static inline void free_block(struct ledger *ledger, const struct actor *actor, uint64_t address) {
    struct live_block block;
    if (!live_blocks_take(&actor->memory->blocks, address, &block)) return;
    struct account *account = give_back(ledger, block.charge, block.size, false);
    const uint64_t *recent = actor->history->recent[MEMORY_HEAP];
    if (G_LIKELY(account))
        account->site.value[METRIC_TEMPORARY] +=
            (account->site.thread == actor->thread) & ((recent[0] == address) | (recent[1] == address));
}

static void free_range(struct ledger *ledger, const struct actor *actor, const struct decoded_event *event) {
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    live_blocks_list(&actor->memory->blocks, event->address, event->size, addresses);
    for (guint i = 0; i < addresses->len; i++)
        free_block(ledger, actor, g_array_index(addresses, uint64_t, i));
}

static void release_pages(struct ledger *ledger, const struct actor *actor, const struct page_range *piece) {
    struct account *account = give_back(ledger, piece->charge, piece->end - piece->start, false);
    struct thread_history *history = actor->history;
    for (int i = 0; i < 2 && account && account->site.thread == actor->thread; i++) {
        if (history->recent[MEMORY_MAPPED][i] != piece->start || history->recent_pages_end[i] != piece->end)
            continue;
        account->site.value[METRIC_TEMPORARY]++;
        history->recent_pages_end[i] = 0;
        break;
    }
}

/* One call is one allocation, however many pieces it makes writable. */
static struct charge start_page_allocation(struct ledger *ledger, const struct actor *actor,
                                           const struct decoded_event *event) {
    uint64_t *ends = actor->history->recent_pages_end;
    ends[1] = ends[0];
    ends[0] = event->address + event->size;
    struct charge charge = charge_for(ledger, actor, event, MEMORY_MAPPED);
    if (charge.site < OUTSIDE_SITE)
        account_at(ledger->accounts, charge.site)->site.value[METRIC_ALLOCATIONS]++;
    return charge;
}

static void add_pages(struct ledger *ledger, const struct actor *actor, struct page_range range) {
    take(ledger, &range.charge, MEMORY_MAPPED, range.end - range.start);
    page_ranges_add(actor->memory->pages, range);
}

static const struct page_range *take_pieces(struct ledger *ledger, const struct actor *actor,
                                            const struct decoded_event *event) {
    g_array_set_size(ledger->pieces, 0);
    page_ranges_take(actor->memory->pages, event->address, event->address + event->size, ledger->pieces);
    return (const struct page_range *)ledger->pieces->data;
}

static void map_pages(struct ledger *ledger, const struct actor *actor, const struct decoded_event *event,
                      enum page_use use) {
    const struct page_range *pieces = take_pieces(ledger, actor, event);
    for (guint i = 0; i < ledger->pieces->len; i++) release_pages(ledger, actor, &pieces[i]);
    if (use == PAGES_OTHER) return;
    struct charge charge =
        use == PAGES_COUNTED ? start_page_allocation(ledger, actor, event) : (struct charge){.site = NO_SITE};
    add_pages(
        ledger, actor,
        (struct page_range){event->address, event->address + event->size, charge, use == PAGES_COUNTED});
}

static void protect_pages(struct ledger *ledger, const struct actor *actor,
                          const struct decoded_event *event) {
    const struct page_range *pieces = take_pieces(ledger, actor, event);
    bool writable = event->use == PAGES_COUNTED, started = false;
    struct charge charge = {.site = NO_SITE};
    for (guint i = 0; i < ledger->pieces->len; i++) {
        if (pieces[i].is_writable == writable) {
            page_ranges_add(actor->memory->pages, pieces[i]);
            continue;
        }
        release_pages(ledger, actor, &pieces[i]);
        if (writable && !started) charge = start_page_allocation(ledger, actor, event);
        started = true;
        add_pages(ledger, actor, (struct page_range){pieces[i].start, pieces[i].end, charge, writable});
    }
}

static void apply_page_event(struct ledger *ledger, const struct actor *actor,
                             const struct decoded_event *event) {
    if (event->address + event->size < event->address) return;
    if (event->type == RECORD_PROTECT) {
        protect_pages(ledger, actor, event);
    } else if (event->type == RECORD_REMAP_FROM) {
        const struct page_range *old = page_ranges_find(actor->memory->pages, event->address);
        actor->history->remapped_use = !old ? PAGES_OTHER : old->is_writable ? PAGES_COUNTED : PAGES_RESERVED;
        map_pages(ledger, actor, event, PAGES_OTHER);
    } else {
        map_pages(ledger, actor, event,
                  event->type == RECORD_REMAP_TO ? actor->history->remapped_use : event->use);
    }
}

static void on_events(void *context, const struct profile_thread *thread, const struct decoded_event *events,
                      size_t count) {
    struct ledger *ledger = context;
    if (thread->index >= ledger->threads->len) g_array_set_size(ledger->threads, thread->index + 1);
    struct actor actor = {memory_of(ledger, thread->process->index),
                          &g_array_index(ledger->threads, struct thread_history, thread->index),
                          thread->index, thread->process->index};
    if (!actor.history->known)
        actor.history->selected = ledger->selection.takes_thread(thread, ledger->selection.context);
    actor.history->known = true;
    const struct live_blocks *blocks = &actor.memory->blocks;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_AHEAD < count && blocks->slots)
            __builtin_prefetch(&blocks->slots[live_blocks_home(blocks, events[i + PREFETCH_AHEAD].address)]);
        move_to(ledger, events[i].ticks);
        if (events[i].type == RECORD_ALLOCATE)
            allocate_block(ledger, &actor, &events[i]);
        else if (events[i].type == RECORD_FREE)
            free_block(ledger, &actor, events[i].address);
        else if (events[i].type == RECORD_FREE_RANGE)
            free_range(ledger, &actor, &events[i]);
        else
            apply_page_event(ledger, &actor, &events[i]);
    }
}

static void on_forked(void *context, const struct profile_process *child) {
    GTree *pages = page_ranges_inherit(memory_of(context, child->forked_from->index)->pages);
    struct process_memory *memory = memory_of(context, child->index);
    if (g_tree_nnodes(memory->pages) == 0) {
        GTree *empty = memory->pages;
        memory->pages = pages;
        pages = empty;
    }
    g_tree_unref(pages);
}

static void drop_all(struct ledger *ledger, struct process_memory *memory, bool leaked) {
    for (size_t i = 0; memory->blocks.count && i <= memory->blocks.mask; i++)
        if (memory->blocks.slots[i].address)
            give_back(ledger, memory->blocks.slots[i].charge, memory->blocks.slots[i].size, leaked);
    live_blocks_deinit(&memory->blocks);
    for (GTreeNode *node = memory->pages ? g_tree_node_first(memory->pages) : NULL; node;
         node = g_tree_node_next(node)) {
        const struct page_range *range = g_tree_node_key(node);
        give_back(ledger, range->charge, range->end - range->start, leaked);
    }
    g_clear_pointer(&memory->pages, g_tree_unref);
}

static void on_ended(void *context, const struct profile_process *process) {
    move_to(context, process->ended_at);
    drop_all(context, memory_of(context, process->index), process->end != END_EXEC);
}

struct replay_listener ledger_listener(struct ledger *ledger) {
    return (struct replay_listener){
        .events = on_events, .forked = on_forked, .ended = on_ended, .context = ledger};
}

void ledger_finish(struct ledger *ledger) {
    if (ledger->historian) historian_pass_end(ledger->historian);
    for (guint i = 0; i < ledger->processes->len; i++)
        drop_all(ledger, &g_array_index(ledger->processes, struct process_memory, i), true);
    accounts_close(ledger->accounts);
    for (guint i = 0; ledger->sample_bytes && i < ledger->accounts->sites->len; i++) {
        struct site *site = &account_at(ledger->accounts, i)->site;
        if (site->memory != MEMORY_HEAP) continue;
        site->value[METRIC_ALLOCATIONS] = (site->value[METRIC_ALLOCATIONS] + COUNT_PARTS / 2) / COUNT_PARTS;
        /* The allocations in between were not seen. */
        site->value[METRIC_TEMPORARY] = 0;
    }
    g_array_unref(ledger->processes);
    g_array_unref(ledger->threads);
    g_array_unref(ledger->pieces);
    g_free(ledger);
}
