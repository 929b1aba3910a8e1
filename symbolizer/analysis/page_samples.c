#include "symbolizer/analysis/page_samples.h"

#include "base/order.h"
#include "common/sys.h"

/* Of one process: 1 TiB of 4 KiB pages. More is taken for damage. */
enum { PAGES_MAX = 1 << 28 };
enum { REST_MS_MIN = 100 };

struct step {
    uint64_t ticks, change; /* of the sum; it wraps */
    bool is_sample, is_still;
};

DEFINE_ORDER(by_time, struct step, ticks)

static bool is_alive(const struct profile_process *process, uint64_t ticks) {
    return process->end == END_UNSEEN || ticks <= process->ended_at;
}

bool page_samples_cover(const struct profile_process *process, uint64_t ticks) {
    return process->page_changes->len &&
           g_array_index(process->page_changes, struct page_changes, 0).ticks <= ticks &&
           is_alive(process, ticks);
}

uint64_t page_samples_last(const struct profile_process *process) {
    for (guint i = process->page_changes->len; i-- > 0;) {
        const struct page_changes *changes = &g_array_index(process->page_changes, struct page_changes, i);
        if (changes->total && is_alive(process, changes->ticks)) return changes->ticks;
    }
    return 0;
}

static GArray *list_steps(const struct profile *profile, const bool *takes) {
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    for (guint p = 0; p < profile->processes->len; p++) {
        const struct profile_process *process = profile->processes->pdata[p];
        uint64_t total = 0;
        for (guint i = 0; i < process->page_changes->len; i++) {
            const struct page_changes *changes =
                &g_array_index(process->page_changes, struct page_changes, i);
            if (!is_alive(process, changes->ticks)) break;
            uint64_t now = takes[p] ? changes->total : 0;
            g_array_append_vals(steps,
                                (&(struct step){changes->ticks, now - total, true, !changes->piece.size}), 1);
            total = now;
        }
        if (total && !is_alive(process, UINT64_MAX))
            g_array_append_vals(steps, (&(struct step){process->ended_at + 1, -total, false, false}), 1);
    }
    g_array_sort(steps, by_time);
    return steps;
}

static uint64_t find_highest(const GArray *steps, const GArray *windows, uint64_t earliest) {
    const struct step *all = (const struct step *)steps->data;
    const struct window *window = (const struct window *)windows->data, *windows_end = window + windows->len;
    uint64_t total = 0, most = 0, ticks = 0;
    for (guint i = 0; i < steps->len; i++) {
        total += all[i].change;
        if (!all[i].is_sample || (i + 1 < steps->len && all[i + 1].ticks == all[i].ticks)) continue;
        while (window < windows_end && window->to < all[i].ticks) window++;
        if (window == windows_end || all[i].ticks < MAX(window->from, earliest) || total <= most) continue;
        most = total;
        ticks = all[i].ticks;
    }
    return ticks;
}

/* Until when the pages are known to have stayed as a sample found them, and no process began to exit. */
static uint64_t end_of_rest(const struct profile *profile, const GArray *steps, uint64_t sampled) {
    uint64_t exit = UINT64_MAX, still = sampled;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        if (process->exit_began_at && is_alive(process, sampled)) exit = MIN(exit, process->exit_began_at);
    }
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        if (step->ticks <= sampled) continue;
        if (step->ticks > exit) break;
        if (!step->is_still) return still;
        still = step->ticks;
    }
    /* A process asks for a sample as it begins to exit, unless it has touched little. */
    return exit == UINT64_MAX ? still : MAX(exit, sampled);
}

/*
 * A program that rests at its height can have freed much just after the sample, and kept the pages. The
 * middle of the rest shows that, whenever the sample came.
 */
static uint64_t settle(const struct profile *profile, const GArray *steps, const GArray *windows,
                       uint64_t sampled) {
    uint64_t end = end_of_rest(profile, steps, sampled);
    for (guint i = 0; i < windows->len; i++) {
        const struct window *window = &g_array_index(windows, struct window, i);
        if (window->to >= sampled) end = MIN(end, window->to);
    }
    uint64_t ns = profile_ns_since_start(profile, end) - profile_ns_since_start(profile, sampled);
    return ns < (uint64_t)REST_MS_MIN * NS_PER_MS ? sampled : sampled + (end - sampled) / 2;
}

/* Where the pages changed after their last sample, that sample's blocks fit them better than those of the
 * instant. */
static uint64_t find_at(const GArray *steps, uint64_t instant) {
    uint64_t total = 0, last = 0;
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        if (step->ticks > instant && step->is_sample) return !total ? 0 : step->is_still ? instant : last;
        if (step->ticks > instant) continue;
        total += step->change;
        if (step->is_sample) last = step->ticks;
    }
    return total ? instant : 0;
}

/* A killed process loses its pages a moment before the collector sees it end. */
static uint64_t before_kills(const struct profile *profile, const struct sample_choice *choice) {
    uint64_t instant = choice->instant;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        if (!choice->takes[i] || process->end != END_KILLED || !page_samples_cover(process, choice->instant))
            continue;
        const struct page_changes *last =
            &g_array_index(process->page_changes, struct page_changes, process->page_changes->len - 1);
        if (!last->total && last->ticks <= choice->instant)
            instant = MIN(instant, page_samples_last(process));
    }
    return instant;
}

uint64_t page_samples_choose(const struct profile *profile, const struct sample_choice *choice) {
    g_autoptr(GArray) steps = list_steps(profile, choice->takes);
    if (choice->has_instant) return find_at(steps, before_kills(profile, choice));
    uint64_t highest = find_highest(steps, choice->windows, choice->earliest);
    return highest ? settle(profile, steps, choice->windows, highest) : 0;
}

void page_samples_apply(GTree *ranges, const struct profile_process *process, guint index,
                        void (*count)(uint32_t kind, uint64_t change, void *context), void *context) {
    const struct page_changes *all = (const struct page_changes *)process->page_changes->data;
    g_autoptr(GArray) replaced = g_array_new(FALSE, FALSE, sizeof(struct page_range));
    struct cursor piece = cursor_over(all[index].piece.data, all[index].piece.size);
    for (struct page_run change = {0}; page_runs_read_change(&piece, all[0].page_bits, &change);) {
        page_ranges_take(ranges, change.start, change.end, g_array_set_size(replaced, 0));
        for (guint i = 0; count && i < replaced->len; i++) {
            const struct page_range *gone = &g_array_index(replaced, struct page_range, i);
            count(gone->kind, gone->start - gone->end, context);
        }
        if (page_class_of(change.kind) == CLASS_ABSENT) continue;
        page_ranges_add(ranges,
                        (struct page_range){
                            .start = change.start, .end = change.end, .kind = change.kind, .origin = index});
        if (count) count(change.kind, change.end - change.start, context);
    }
}

void resident_pages_init(struct resident_pages *pages, const struct profile_process *process,
                         uint64_t ticks) {
    const GArray *changes = process->page_changes;
    *pages = (struct resident_pages){g_array_new(FALSE, FALSE, sizeof(struct resident_run)), 0,
                                     g_array_index(changes, struct page_changes, 0).page_bits};
    g_autoptr(GTree) ranges = page_ranges_new();
    for (guint i = 0; i < changes->len && g_array_index(changes, struct page_changes, i).ticks <= ticks; i++)
        page_samples_apply(ranges, process, i, NULL, NULL);
    for (GTreeNode *node = g_tree_node_first(ranges); node; node = g_tree_node_next(node)) {
        const struct page_range *range = g_tree_node_key(node);
        struct resident_run run = {{range->start, range->end, range->kind},
                                   pages->count,
                                   g_array_index(changes, struct page_changes, range->origin).ticks};
        size_t count = (range->end - range->start) >> pages->page_bits;
        if (pages->count + count > PAGES_MAX) continue;
        pages->count += count;
        g_array_append_val(pages->runs, run);
    }
}

void resident_pages_deinit(struct resident_pages *pages) { g_clear_pointer(&pages->runs, g_array_unref); }

const struct resident_run *resident_pages_from(const struct resident_pages *pages, uint64_t address) {
    const struct resident_run *low = (const struct resident_run *)pages->runs->data,
                              *high = resident_pages_end(pages);
    while (low < high) {
        const struct resident_run *middle = low + (high - low) / 2;
        if (middle->run.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t resident_pages_within(const struct resident_pages *pages, uint64_t start, uint64_t size) {
    uint64_t bytes = 0, end = start + MIN(size, UINT64_MAX - start);
    for (const struct resident_run *each = resident_pages_from(pages, start);
         each < resident_pages_end(pages) && each->run.start < end; each++)
        bytes += MIN(end, each->run.end) - MAX(start, each->run.start);
    return bytes;
}
