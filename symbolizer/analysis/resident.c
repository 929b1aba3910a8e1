#include "symbolizer/analysis/resident.h"

#include "base/error.h"
#include "base/figures.h"

/* So much that is unknown gets a warning. */
enum { UNKNOWN_BYTES_MIN = 16 << 20, UNKNOWN_PART = 10 };

struct resident {
    struct resident_request request;
    struct replay_listener next;
    struct running_codes codes;
    struct fault_stacks *fault_stacks;
    uint64_t instant; /* or 0 */
    bool is_joined;
    struct resident_process *processes; /* for each of the profile's */
    uint64_t parts[RESIDENT_PARTS];
};

struct resident *resident_new(const struct resident_request *request, struct replay_listener next) {
    const GPtrArray *all = request->profile->processes;
    struct resident *resident = g_new(struct resident, 1);
    *resident = (struct resident){.request = *request,
                                  .next = next,
                                  .instant = page_samples_choose(request->profile, &request->choice),
                                  .processes = g_new0(struct resident_process, all->len)};
    running_codes_init(&resident->codes, request->code, request->stacks);
    resident->fault_stacks = fault_stacks_new(&resident->codes);
    /* A child comes after its parent. */
    for (guint i = all->len; i-- > 0;) {
        struct resident_process *entry = &resident->processes[i];
        const struct profile_process *process = entry->process = all->pdata[i];
        entry->fault_stacks = resident->fault_stacks;
        if (resident->instant && request->choice.takes[i] && page_samples_cover(process, resident->instant)) {
            resident_pages_init(&entry->pages, process, resident->instant);
            entry->remainders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        }
        if (process->forked_from)
            resident->processes[process->forked_from->index].has_heirs |=
                entry->pages.runs || entry->has_heirs;
    }
    resident->request.choice.takes = NULL;
    return resident;
}

static void drop_gathered(struct resident_process *process) {
    g_clear_pointer(&process->touch, first_touch_free);
    live_blocks_deinit(&process->inherited);
    resident_pages_deinit(&process->pages);
}

void resident_free(struct resident *resident) {
    for (guint i = 0; i < resident->request.profile->processes->len; i++) {
        drop_gathered(&resident->processes[i]);
        g_clear_pointer(&resident->processes[i].remainders, g_hash_table_unref);
    }
    fault_stacks_free(resident->fault_stacks);
    running_codes_deinit(&resident->codes);
    g_free(resident->processes);
    g_free(resident);
}

/* NULL for one whose metadata is lost, and once there is nothing more to gather. */
static struct resident_process *entry_of(struct resident *resident, const struct profile_process *process) {
    return !resident->is_joined && process->index < resident->request.profile->processes->len
               ? &resident->processes[process->index]
               : NULL;
}

static void follow_touches(struct resident *resident, struct resident_process *process) {
    if (!process->touch && process->pages.runs)
        process->touch = first_touch_new(&resident->codes, process->process, &process->pages);
}

static void on_events(void *context, const struct profile_thread *thread, const struct decoded_event *events,
                      size_t count) {
    struct resident *resident = context;
    struct resident_process *process = entry_of(resident, thread->process);
    for (size_t i = 0; process && (process->pages.runs || process->inherited.count) && i < count; i++) {
        const struct decoded_event *event = &events[i];
        if (event->type == RECORD_FREE && process->inherited.count)
            live_blocks_take(&process->inherited, event->address, &(struct live_block){0});
        /* A call can wait before it makes the first reservation. */
        if (event->type == RECORD_WAIT_BEGUN || (event->type == RECORD_MAP && event->use >= PAGES_UNSEEN))
            follow_touches(resident, process);
        if (process->touch) first_touch_note(process->touch, thread, event);
    }
    resident->next.events(resident->next.context, thread, events, count);
}

/* A worker shares most blocks with its parent to the end, and needs only those on the pages that count in it.
 */
static void inherit(struct resident_process *child, const struct live_blocks *blocks) {
    g_auto(BlockWalk) walk = block_walk_begin(blocks);
    for (struct live_block block; block_walk_next(&walk, &block);)
        if (child->has_heirs ||
            resident_pages_within(&child->pages, block.address & (POOL_ADDRESS_BIT - 1), MAX(block.size, 1)))
            *live_blocks_place(&child->inherited, block.address, block.size, &(struct live_block){0}) =
                block.charge;
}

static void on_fork(void *context, const struct profile_process *process) {
    struct resident *resident = context;
    struct resident_process *child = entry_of(resident, process);
    resident->next.forked(resident->next.context, process);
    if (!child || !(child->pages.runs || child->has_heirs)) return;
    inherit(child, &resident->processes[process->forked_from->index].inherited);
    inherit(child, &live_memory_of(resident->request.live_memory, process->forked_from->index)->blocks);
}

static void on_end(void *context, const struct profile_process *process) {
    struct resident *resident = context;
    struct resident_process *entry = entry_of(resident, process);
    /* The end of a process that nobody saw go is its last record, and its pages have been sampled since. */
    if (entry && entry->pages.runs) page_owners_divide(&resident->request, entry, resident->parts);
    if (entry) drop_gathered(entry);
    resident->next.ended(resident->next.context, process);
}

struct replay_listener resident_listener(struct resident *resident) {
    return (struct replay_listener){on_events, on_fork, on_end, resident, resident->next.progress};
}

uint64_t resident_instant(const struct resident *resident) {
    return resident->instant && !resident->is_joined ? resident->instant : UINT64_MAX;
}

void resident_join(struct resident *resident) {
    const struct resident_request *request = &resident->request;
    for (guint i = 0; i < request->profile->processes->len; i++) {
        if (resident->processes[i].pages.runs)
            page_owners_divide(request, &resident->processes[i], resident->parts);
        drop_gathered(&resident->processes[i]);
    }
    /* Objects that have no address are taken to be resident. */
    for (guint i = 0; i < request->accounts->sites->len; i++) {
        struct account *account = account_at(request->accounts, i);
        if (account->site.memory != MEMORY_OBJECTS || account->has_addresses) continue;
        account->site.value[METRIC_RESIDENT] = account->live;
        if (!is_inner(request->accounts, account)) resident->parts[RESIDENT_RUNTIME_HEAPS] += account->live;
    }
    resident->is_joined = true;
}

static const char *why_absent(const struct profile *profile, struct result *result) {
    bool had_collector = false, has_samples = false;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        had_collector |= process->rss->len > 0;
        has_samples |= process->page_changes->len > 0;
        if (!process->why_no_pages) continue;
        g_autofree char *text =
            g_strdup_printf("the kernel did not let the collector read /proc/%u/pagemap: %s", process->pid,
                            process->why_no_pages);
        return g_string_chunk_insert(result->strings, text);
    }
    if (profile->control.version == 1) return "the run is from a memtrack that did not sample it";
    if (has_samples) return "no sample falls in the part of the run that is shown";
    return had_collector ? "the run ended before its first sample"
                         : "no collector saw the run: it had none, or ended too soon";
}

static void add_remainders(struct resident_summary *summary, GHashTable *remainders, uint32_t process,
                           GStringChunk *strings) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, remainders);
    for (void *label, *bytes; g_hash_table_iter_next(&each, &label, &bytes);) {
        struct page_remainder remainder = {g_string_chunk_insert_const(strings, label), process,
                                           GPOINTER_TO_SIZE(bytes)};
        g_array_append_val(summary->remainders, remainder);
    }
}

void resident_finish(struct resident *resident, const uint32_t *index_of, struct result *result) {
    const struct profile *profile = resident->request.profile;
    struct resident_summary *summary = &result->resident;
    summary->is_measured = resident->is_joined;
    summary->why_absent = summary->is_measured ? NULL : why_absent(profile, result);
    if (!summary->is_measured) return;
    summary->ns = profile_ns_since_start(profile, resident->instant);
    memcpy(summary->parts, resident->parts, sizeof summary->parts);
    result->total[METRIC_RESIDENT] = 0;
    for (int part = 0; part < RESIDENT_PARTS; part++) result->total[METRIC_RESIDENT] += summary->parts[part];
    for (guint i = 0; i < result->processes->len; i++)
        g_array_index(result->processes, struct result_process, i).total[METRIC_RESIDENT] = 0;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct resident_process *process = &resident->processes[i];
        if (process->process->why_no_pages)
            warn(result->warnings,
                 "`resident` lacks a process, because the kernel did not let the collector read its page "
                 "map: %s.",
                 process->process->why_no_pages);
        if (!process->remainders) continue;
        g_array_index(result->processes, struct result_process, index_of[i]).total[METRIC_RESIDENT] =
            process->total;
        summary->free_outside_libc += process->free_outside_libc;
        add_remainders(summary, process->remainders, index_of[i], result->strings);
    }
    uint64_t unknown = summary->parts[RESIDENT_UNKNOWN];
    if (unknown > UNKNOWN_BYTES_MIN && unknown > result->total[METRIC_RESIDENT] / UNKNOWN_PART)
        warn(result->warnings,
             "%s of the resident memory is [unknown]: it was mapped by a direct system call or "
             "while "
             "recording was paused. If it is your allocator's, report its blocks with memtrack.h.",
             display_bytes(unknown).text);
}
