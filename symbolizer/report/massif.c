/* Massif's text: a snapshot for each step of the history, and at the peak a tree that branches into callers.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/order.h"
#include "common/clock.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/formats.h"

/* Readers recurse, and callers multiply, so the tree is bounded in depth and in width. */
enum { MAX_DEPTH = 64, SMALLEST_SHARE = 1000 };

#define NO_STACK UINT32_MAX

/* A stack on its way from the allocation to the root. */
struct walker {
    uint64_t bytes;
    uint32_t frame;
    uint32_t caller; /* the next node; 0 if there is none */
};

/* Adjacent walkers that are at one frame. */
struct branch {
    struct walker *walkers;
    size_t count;
    uint64_t bytes;
    int depth;
};

/* `#` would start a comment, and the names of private methods can have one. */
static void write_text(const char *text, FILE *out) {
    g_autofree char *line = escape_terminal(text ? text : "", ESCAPE_WHOLE);
    for (const char *next = line; *next; next++) {
        if (*next == '#')
            fputs("\\x23", out);
        else
            fputc(*next, out);
    }
}

static void write_frame(const struct result *result, uint32_t index, FILE *out) {
    const struct frame *frame =
        index == NO_STACK ? &no_stack_frame : &g_array_index(result->frames, struct frame, index);
    fputs("0x0: ", out);
    write_text(frame->name, out);
    if (!frame->file && !frame->module) return;
    fputs(frame->file ? " (" : " (in ", out);
    write_text(frame->file ? frame->file : frame->module, out);
    if (frame->file && frame->line) fprintf(out, ":%" PRIu32, frame->line);
    fputc(')', out);
}

DEFINE_ORDER(compare_frames, struct walker, frame)

static int compare_bytes(const void *left, const void *right) {
    const struct branch *a = left, *b = right;
    if (a->bytes != b->bytes) return ORDER(a->bytes, b->bytes);
    return compare_frames(b->walkers, a->walkers);
}

static struct walker walker_at(const struct result *result, uint32_t node, uint64_t bytes) {
    const struct call_node *call = &g_array_index(result->nodes, struct call_node, node);
    return node ? (struct walker){bytes, call->frame, call->parent} : (struct walker){bytes, NO_STACK, 0};
}

/* Drops the walkers whose stacks end here. */
static void step_to_callers(const struct result *result, struct branch *branch) {
    size_t kept = 0;
    for (size_t i = 0; i < branch->count && branch->depth < MAX_DEPTH; i++) {
        struct walker walker = branch->walkers[i];
        if (walker.caller) branch->walkers[kept++] = walker_at(result, walker.caller, walker.bytes);
    }
    branch->count = kept;
}

/*
 * Pushes the children so that the largest is popped first, and returns how many. Those under `threshold`
 * become one branch without walkers, whose count is theirs.
 */
static guint push_children(const struct branch *parent, uint64_t threshold, GArray *pending) {
    if (!parent->count) return 0;
    qsort(parent->walkers, parent->count, sizeof *parent->walkers, compare_frames);
    guint first = pending->len;
    struct branch small = {.depth = parent->depth + 1};
    for (size_t i = 0; i < parent->count;) {
        struct branch child = {.walkers = &parent->walkers[i], .depth = small.depth};
        for (; i < parent->count && parent->walkers[i].frame == child.walkers->frame; i++) {
            child.count++;
            child.bytes += parent->walkers[i].bytes;
        }
        if (child.bytes >= threshold) {
            g_array_append_val(pending, child);
        } else {
            small.count++;
            small.bytes += child.bytes;
        }
    }
    if (pending->len > first)
        qsort(&g_array_index(pending, struct branch, first), pending->len - first, sizeof small,
              compare_bytes);
    if (small.count) g_array_insert_val(pending, first, small);
    return pending->len - first;
}

static void write_tree(const struct result *result, enum metric metric, FILE *out) {
    g_autofree struct walker *walkers = g_new(struct walker, result->sites->len);
    struct branch root = {.walkers = walkers, .bytes = result->total[metric]};
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        if (site->value[metric]) walkers[root.count++] = walker_at(result, site->node, site->value[metric]);
    }
    uint64_t threshold = root.bytes / SMALLEST_SHARE;
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct branch));
    fprintf(out, "n%u: %" PRIu64 " (heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n",
            push_children(&root, threshold, pending), root.bytes);

    while (pending->len && !ferror(out)) {
        struct branch branch = g_array_index(pending, struct branch, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        if (!branch.walkers) {
            fprintf(out, "%*sn0: %" PRIu64 " in %zu %s below massif's threshold (%.2f%%)\n", branch.depth, "",
                    branch.bytes, branch.count, branch.count == 1 ? "place," : "places, all",
                    100.0 / SMALLEST_SHARE);
            continue;
        }
        uint32_t frame = branch.walkers->frame;
        step_to_callers(result, &branch);
        fprintf(out, "%*sn%u: %" PRIu64 " ", branch.depth, "", push_children(&branch, threshold, pending),
                branch.bytes);
        write_frame(result, frame, out);
        fputc('\n', out);
    }
}

static void write_snapshot(int number, uint64_t time_ns, uint64_t bytes, const char *tree, FILE *out) {
    fprintf(out,
            "#-----------\nsnapshot=%d\n#-----------\ntime=%" PRIu64 "\nmem_heap_B=%" PRIu64
            "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
            number, time_ns / NS_PER_MS, bytes, tree);
}

void report_massif(const struct result *result, const struct report_options *options, FILE *out) {
    g_autofree char *estimate = display_estimate(result);
    fputs(estimate ? "desc: memtrack. " : "desc: memtrack", out);
    write_text(estimate, out);
    fputs("\ncmd: ", out);
    write_text(result->command, out);
    fputs("\ntime_unit: ms\n", out);

    const struct history *history = result->history;
    enum metric metric = options->metric == METRIC_RESIDENT ? METRIC_RESIDENT : METRIC_PEAK;
    uint64_t peak_ns =
        MAX(metric == METRIC_RESIDENT ? result->resident.ns : history->peak_ns, history->start_ns);
    uint64_t peak_step = MIN((peak_ns - history->start_ns) / MAX(history->step_ns, 1), HISTORY_STEPS - 1);
    for (int step = 0; step < HISTORY_STEPS; step++) {
        if ((uint64_t)step == peak_step) {
            write_snapshot(step, peak_ns, result->total[metric], "peak", out);
            write_tree(result, metric, out);
        } else {
            const uint64_t *live = history->moments[step].live;
            write_snapshot(step, history->start_ns + step * history->step_ns,
                           metric == METRIC_RESIDENT ? MIN(history->moments[step].rss, result->total[metric])
                                                     : live[MEMORY_HEAP] + live[MEMORY_MAPPED],
                           "empty", out);
        }
    }
}
