#include "runner/collector/page_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/order.h"
#include "base/processes.h"
#include "common/clock.h"
#include "common/files.h"
#include "common/sys.h"
#include "runner/collector/fault_sampler.h"
#include "runner/collector/process_pages.h"

enum {
    /* A process that is gone by then costs nothing. */
    YOUNGEST_MS = 5,
    LOOK_MS = 3,
    IDLE_LOOK_MS = 25,
    BUSY_MS = 1000, /* after a climb */
    /* The rest after a look or a sample, as a multiple of the time that it took. */
    LOOK_RESTS = 150,
    CLIMB_RESTS = 12,
    MOVE_RESTS = 150,
    /* While memory only moves, an older run is sampled less often, so that its profile stays small. */
    MOVE_MS = 20,
    SLOWEST_MOVE_MS = 2000,
    MOVES_FOR_A_RUN = 50,
    /* A climb is so many pages above the highest sample, and such a part of it. */
    CLIMB_PAGES = 64,
    CLIMB_PARTS = 200,
    /* A swing, by such a part of the highest sample, cuts the rest short by a factor. */
    SWING_PARTS = 10,
    SWING_HASTE = 4,
};

/* If neither has changed, the pages have not. */
struct counters {
    uint64_t faults, pages;
};

struct sampled_process {
    struct page_sampler *sampler;
    uint32_t id, proc_id;
    uint64_t added_ns;
    int pagemap; /* it stays with the program that ran when it was opened; -1 before that */
    bool is_over;
    uint32_t family;    /* the first of its line of forks */
    uint32_t relatives; /* the sum of the ids of the others in that, at its last sample */
    struct counters looked, sampled;
    struct fault_sampler *faults; /* NULL until it has pages whose blocks are not seen */
    GArray *held;                 /* struct held_pages */
    GArray *counted;              /* struct page_run, as last emitted */
};

struct page_sampler {
    GPtrArray *processes; /* in the order in which they came */
    GHashTable *parents;  /* of forked processes, by id */
    struct page_reader *reader;
    void (*emit)(struct metadata *metadata, void *context);
    uint64_t (*now)(void *context);
    void *context;

    uint64_t started_ns, next_look_ns, climbed_ns;
    uint64_t sampled_ns, cost_ns;          /* when the last sample ended, and what it took */
    uint64_t sampled_pages, highest_pages; /* by the counters */
    uint64_t still_ticks;                  /* of the last look that found all as it was sampled; or 0 */
    bool has_lost_one;
};

static uint64_t now_ns(void) { return clock_ticks(false); }

static uint64_t own_time_ns(void) { return sys_clock_ns(CLOCK_THREAD_CPUTIME_ID); }

static void free_process(void *data) {
    struct sampled_process *process = data;
    if (process->pagemap >= 0) close(process->pagemap);
    g_clear_pointer(&process->faults, fault_sampler_free);
    g_array_unref(process->held);
    g_array_unref(process->counted);
    g_free(process);
}

struct page_sampler *page_sampler_new(void (*emit)(struct metadata *metadata, void *context),
                                      uint64_t (*now)(void *context), void *context) {
    struct page_sampler sampler = {.processes = g_ptr_array_new_with_free_func(free_process),
                                   .parents = g_hash_table_new(NULL, NULL),
                                   .reader = page_reader_new(emit, context),
                                   .emit = emit,
                                   .now = now,
                                   .context = context,
                                   .started_ns = now_ns(),
                                   .climbed_ns = now_ns()};
    return g_memdup2(&sampler, sizeof sampler);
}

void page_sampler_free(struct page_sampler *sampler) {
    g_ptr_array_unref(sampler->processes);
    g_hash_table_unref(sampler->parents);
    page_reader_free(sampler->reader);
    g_free(sampler);
}

void page_sampler_offer(struct page_sampler *sampler, const struct metadata *metadata) {
    bool is_unseen = metadata->kind == METADATA_RANGE && metadata->range.kind == RANGE_UNSEEN;
    for (guint i = 0; is_unseen && i < sampler->processes->len; i++) {
        struct sampled_process *process = sampler->processes->pdata[i];
        /* A thread's id in a foreign /proc would name another thread here. */
        if (process->id != metadata->process || !proc_is_own()) continue;
        if (!process->faults) process->faults = fault_sampler_new(process->proc_id);
        fault_sampler_add_range(process->faults, metadata->range.start, metadata->range.end);
    }
    if (metadata->kind == METADATA_PROCESS && metadata->start.forked_from &&
        metadata->start.forked_from < metadata->process)
        g_hash_table_insert(sampler->parents, GUINT_TO_POINTER(metadata->process),
                            GUINT_TO_POINTER(metadata->start.forked_from));
}

struct sampled_process *page_sampler_add(struct page_sampler *sampler, uint32_t id, uint32_t proc_id) {
    struct sampled_process process = {.sampler = sampler,
                                      .id = id,
                                      .proc_id = proc_id,
                                      .added_ns = now_ns(),
                                      .pagemap = -1,
                                      .held = g_array_new(FALSE, FALSE, sizeof(struct held_pages)),
                                      .counted = g_array_new(FALSE, FALSE, sizeof(struct page_run))};
    g_ptr_array_add(sampler->processes, g_memdup2(&process, sizeof process));
    return sampler->processes->pdata[sampler->processes->len - 1];
}

void page_sampler_remove(struct sampled_process *process) {
    process->sampler->has_lost_one |= process->held->len > 0;
    g_ptr_array_remove(process->sampler->processes, process);
}

static void give_up(struct sampled_process *process, int error) {
    process->is_over = true;
    g_array_set_size(process->held, 0);
    if (error == ESRCH || error == ENOENT) return;
    process->sampler->emit(
        &(struct metadata){
            .kind = METADATA_NO_PAGES, .process = process->id, .text = metadata_string(g_strerror(error))},
        process->sampler->context);
}

static struct counters read_counters(uint32_t proc_id) {
    /* The fields of /proc/PID/stat, counted from the one after the name. */
    enum { MINOR_FAULTS = 7, MAJOR_FAULTS = 9, RESIDENT_PAGES = 21 };
    char path[32], text[1024];
    g_snprintf(path, sizeof path, "/proc/%u/stat", proc_id);
    const char *at = file_read_text(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    struct counters counters = {0};
    for (int field = 0; at && field <= RESIDENT_PAGES && (at = strchr(at + 1, ' ')); field++) {
        if (field == MINOR_FAULTS || field == MAJOR_FAULTS) counters.faults += g_ascii_strtoull(at, NULL, 10);
        if (field == RESIDENT_PAGES) counters.pages = g_ascii_strtoull(at, NULL, 10);
    }
    return counters;
}

static bool is_followed(const struct sampled_process *process) {
    return process->pagemap >= 0 && !process->is_over;
}

static bool has_moved(const struct sampled_process *process) {
    return process->looked.faults != process->sampled.faults ||
           process->looked.pages != process->sampled.pages;
}

static void look_at(struct sampled_process *process, bool is_asked) {
    if (process->is_over) return;
    if (process->pagemap < 0) {
        if (!is_asked && now_ns() - process->added_ns < (uint64_t)YOUNGEST_MS * NS_PER_MS) return;
        g_autofree char *path = g_strdup_printf("/proc/%u/pagemap", process->proc_id);
        process->pagemap = open(path, O_RDONLY | O_CLOEXEC);
        int error = errno;
        /* The files of a process that has just exited belong to root. */
        if (process->pagemap < 0)
            return give_up(process, read_counters(process->proc_id).pages ? error : ESRCH);
    }
    uint64_t faults = process->looked.faults;
    process->looked = read_counters(process->proc_id);
    if (process->faults && (is_asked || process->looked.faults != faults))
        fault_sampler_poll(process->faults);
}

static uint32_t family_of(const struct page_sampler *sampler, uint32_t id) {
    for (void *parent; (parent = g_hash_table_lookup(sampler->parents, GUINT_TO_POINTER(id)));)
        id = GPOINTER_TO_UINT(parent);
    return id;
}

/* A fork changes which pages a process shares, and not its counters. */
static void read_pages(struct page_sampler *sampler) {
    struct sampled_process **all = (struct sampled_process **)sampler->processes->pdata;
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL); /* the sum of their ids, by family */
    for (guint i = 0; i < sampler->processes->len; i++) {
        all[i]->family = family_of(sampler, all[i]->id);
        void *family = GUINT_TO_POINTER(all[i]->family);
        if (is_followed(all[i]))
            g_hash_table_insert(
                members, family,
                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(members, family)) + all[i]->id));
    }
    for (guint i = 0; i < sampler->processes->len; i++) {
        struct sampled_process *process = all[i];
        uint32_t relatives =
            GPOINTER_TO_UINT(g_hash_table_lookup(members, GUINT_TO_POINTER(process->family))) - process->id;
        if (!is_followed(process) || (!has_moved(process) && relatives == process->relatives)) continue;
        process->relatives = relatives;
        process->sampled = process->looked;
        int error = page_reader_read(sampler->reader, process->proc_id, process->pagemap,
                                     relatives ? process->family : 0, g_array_set_size(process->held, 0));
        if (error) give_up(process, -error);
    }
    /* What it shared has meanwhile become another's own, and would count twice. */
    for (guint i = 0; i < sampler->processes->len; i++)
        if (is_followed(all[i]) && !pagemap_is_alive(all[i]->pagemap)) give_up(all[i], ESRCH);
}

static int by_place_in_source(const void *left, const void *right) {
    const struct held_pages *a = *(struct held_pages *const *)left, *b = *(struct held_pages *const *)right;
    return a->source != b->source ? ORDER(a->source, b->source) : ORDER(a->offset, b->offset);
}

/* `lists` has the `struct held_pages` of each process. Of two that start at one page, the earlier process's
 * counts. */
static void count_once(const GPtrArray *lists) {
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    for (guint i = 0; i < lists->len; i++) {
        const GArray *list = lists->pdata[i];
        for (guint n = 0; n < list->len; n++) {
            struct held_pages *held = &g_array_index(list, struct held_pages, n);
            if (held->source) g_ptr_array_add(shared, held);
        }
    }
    g_ptr_array_sort(shared, by_place_in_source); /* stable */
    uint64_t source = 0, counted_to = 0;
    for (guint i = 0; i < shared->len; i++) {
        struct held_pages *held = shared->pdata[i];
        uint64_t end = held->offset + held->run.end - held->run.start;
        if (held->source != source) counted_to = 0;
        if (counted_to > held->offset) held->run.start += counted_to - held->offset;
        source = held->source;
        counted_to = MAX(counted_to, end);
    }
}

struct piece_writer {
    const struct page_sampler *sampler;
    struct metadata metadata;
};

static void emit_piece(const uint8_t *piece, size_t size, void *context) {
    struct piece_writer *writer = context;
    writer->metadata.text = (struct metadata_bytes){(const char *)piece, size};
    writer->sampler->emit(&writer->metadata, writer->sampler->context);
}

static struct piece_writer writer_for(const struct sampled_process *process, const GArray *runs,
                                      uint64_t ticks) {
    return (struct piece_writer){
        process->sampler,
        {.kind = METADATA_PAGES,
         .process = process->id,
         .ticks = ticks,
         .pages = {page_runs_bytes(runs), (uint64_t)__builtin_ctz((unsigned)getpagesize())}}};
}

/* A record without changes says that all the run's pages were still as last recorded. */
static void emit_no_change(const struct page_sampler *sampler, uint64_t ticks) {
    for (guint i = 0; i < sampler->processes->len; i++) {
        const struct sampled_process *process = sampler->processes->pdata[i];
        if (!process->counted->len) continue;
        struct piece_writer writer = writer_for(process, process->counted, ticks);
        return emit_piece(NULL, 0, &writer);
    }
}

static void sample(struct page_sampler *sampler) {
    if (sampler->still_ticks) emit_no_change(sampler, sampler->still_ticks);
    /* A block that is freed during the sample may still have its pages in it. */
    uint64_t ticks = sampler->now(sampler->context);
    read_pages(sampler);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < sampler->processes->len; i++)
        g_ptr_array_add(lists, g_array_copy(((struct sampled_process *)sampler->processes->pdata[i])->held));
    count_once(lists);
    bool has_changed = false;
    for (guint i = 0; i < sampler->processes->len; i++) {
        struct sampled_process *process = sampler->processes->pdata[i];
        const GArray *list = lists->pdata[i];
        GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct page_run));
        for (guint n = 0; n < list->len; n++)
            page_runs_add(runs, g_array_index(list, struct held_pages, n).run);
        struct piece_writer writer = writer_for(process, runs, ticks);
        page_runs_write_changes(process->counted, runs, (unsigned)writer.metadata.pages.page_bits,
                                METADATA_TEXT_MAX, emit_piece, &writer);
        if (process->faults)
            fault_sampler_emit(process->faults, &writer.metadata, sampler->emit, sampler->context);
        has_changed |= writer.metadata.text.size > 0;
        g_array_unref(process->counted);
        process->counted = runs;
    }
    sampler->still_ticks = has_changed ? 0 : ticks;
    sampler->has_lost_one = false;
}

static uint64_t rest_after_sample(const struct page_sampler *sampler, bool climbs, uint64_t pages,
                                  uint64_t now) {
    if (climbs) return sampler->cost_ns * CLIMB_RESTS;
    uint64_t by_age = CLAMP((now - sampler->started_ns) / MOVES_FOR_A_RUN, (uint64_t)MOVE_MS * NS_PER_MS,
                            (uint64_t)SLOWEST_MOVE_MS * NS_PER_MS);
    uint64_t swing = MAX(pages, sampler->sampled_pages) - MIN(pages, sampler->sampled_pages);
    return MAX(by_age, sampler->cost_ns * MOVE_RESTS) /
           (swing > sampler->highest_pages / SWING_PARTS ? SWING_HASTE : 1);
}

uint64_t page_sampler_poll(struct page_sampler *sampler, bool is_asked) {
    uint64_t now = now_ns();
    if (now < sampler->next_look_ns && !is_asked) return sampler->next_look_ns - now;
    uint64_t began = own_time_ns(), ticks = sampler->now(sampler->context), pages = 0;
    bool moves = sampler->has_lost_one;
    for (guint i = 0; i < sampler->processes->len; i++) {
        struct sampled_process *process = sampler->processes->pdata[i];
        look_at(process, is_asked);
        if (!is_followed(process)) continue;
        moves |= has_moved(process);
        /* A page that a fork copies adds to the faults alone. */
        pages += process->looked.pages +
                 (process->relatives ? process->looked.faults - process->sampled.faults : 0);
    }
    uint64_t looked = own_time_ns();
    bool climbs = pages > sampler->highest_pages + MAX(sampler->highest_pages / CLIMB_PARTS, CLIMB_PAGES);
    if (climbs) sampler->climbed_ns = now;
    if (!moves) {
        sampler->still_ticks = ticks;
    } else if (is_asked || now >= sampler->sampled_ns + rest_after_sample(sampler, climbs, pages, now)) {
        sample(sampler);
        sampler->sampled_ns = now_ns();
        sampler->cost_ns = own_time_ns() - looked;
        pages = 0;
        for (guint i = 0; i < sampler->processes->len; i++) {
            const struct sampled_process *process = sampler->processes->pdata[i];
            if (is_followed(process)) pages += process->sampled.pages;
        }
        sampler->sampled_pages = pages;
        sampler->highest_pages = MAX(sampler->highest_pages, pages);
    }
    bool is_busy = now - sampler->climbed_ns < (uint64_t)BUSY_MS * NS_PER_MS;
    uint64_t rest = MAX((uint64_t)(is_busy ? LOOK_MS : IDLE_LOOK_MS) * NS_PER_MS,
                        (looked - began) * (is_busy ? CLIMB_RESTS : LOOK_RESTS));
    sampler->next_look_ns = now_ns() + rest;
    return rest;
}
