#include "symbolizer/analysis/heap_pages.h"

#include "base/error.h"
#include "symbolizer/analysis/remainders.h"

enum { FRAMES_SEARCHED = 12, NOTABLE_PART = 10 };

static const enum metric live_metrics[] = {METRIC_PEAK, METRIC_LEAKED, METRIC_RESIDENT};

struct division {
    bool has_objects;
    const struct heap_pages *pages; /* NULL if none were recognised */
    uint32_t thread;                /* any of the process's */
    uint64_t page_bytes[METRIC_COUNT], object_bytes[METRIC_COUNT], given[METRIC_COUNT];
};

static struct division *division_of(struct division *divisions, const struct result *result,
                                    const struct site *site) {
    return &divisions[g_array_index(result->threads, struct result_thread, site->thread).process];
}

/* A forked child's objects lie in its copies of its parent's pages, which are resident but count in no other
 * metric. */
static struct division *division_for(enum metric metric, struct division *divisions,
                                     const struct result *result, const struct site *site) {
    size_t process = (size_t)(division_of(divisions, result, site) - divisions);
    return &divisions[metric == METRIC_RESIDENT
                          ? g_array_index(result->processes, struct result_process, process).family
                          : process];
}

/* Returns an index into `runtime_list`, or -1. */
static int runtime_that_mapped(const struct result *result, const struct site *site) {
    if (site->memory != MEMORY_MAPPED || !site->value[METRIC_ALLOCATIONS]) return -1;
    const struct frame *callers[FRAMES_SEARCHED];
    size_t count = 0;
    for (uint32_t id = site->node; id && count < FRAMES_SEARCHED;) {
        const struct call_node *node = &g_array_index(result->nodes, struct call_node, id);
        callers[count++] = &g_array_index(result->frames, struct frame, node->frame);
        id = node->parent;
    }
    uint64_t size = site->value[METRIC_ALLOCATED] / site->value[METRIC_ALLOCATIONS];
    for (int i = 0; count && i < RUNTIME_COUNT; i++)
        if (runtime_list[i]->heap_pages && runtime_list[i]->heap_pages->recognise(callers, count, size))
            return i;
    return -1;
}

static void take_pages(struct result *result, struct division *divisions) {
    for (guint i = 0; i < result->sites->len; i++) {
        struct site *site = &g_array_index(result->sites, struct site, i);
        int runtime = runtime_that_mapped(result, site);
        if (runtime < 0) continue;
        result->peak_in_heap_pages[runtime] += site->value[METRIC_PEAK];
        result->resident.parts[RESIDENT_MAPPINGS] -= site->value[METRIC_RESIDENT];
        result->resident.parts[RESIDENT_RUNTIME_HEAPS] += site->value[METRIC_RESIDENT];
        struct division *division = division_of(divisions, result, site);
        const struct heap_pages *pages = runtime_list[runtime]->heap_pages;
        if (!division->has_objects || !pages->remainder) continue;
        site->holds_objects = result->has_divided_pages[runtime] = true;
        for (size_t m = 0; m < G_N_ELEMENTS(live_metrics); m++) {
            division = division_for(live_metrics[m], divisions, result, site);
            if (!division->pages) division->thread = site->thread;
            division->pages = pages;
            division->page_bytes[live_metrics[m]] += site->value[live_metrics[m]];
            site->value[live_metrics[m]] = 0;
        }
    }
}

/* After an attach, objects also fill the gaps in pages that were there before it. */
static void add_older_pages(struct result *result, struct division *division, size_t process) {
    for (enum metric metric = METRIC_PEAK; metric <= METRIC_LEAKED; metric++) {
        uint64_t more = division->object_bytes[metric] -
                        MIN(division->page_bytes[metric], division->object_bytes[metric]);
        division->page_bytes[metric] += more;
        result->total[metric] += more;
        g_array_index(result->processes, struct result_process, process).total[metric] += more;
        if (metric == METRIC_PEAK) result->peak_of[MEMORY_MAPPED] += more;
    }
}

static void give_to_objects(struct site *site, struct division *division, enum metric metric) {
    uint64_t pages = division->page_bytes[metric], objects = division->object_bytes[metric];
    if (objects > pages)
        site->value[metric] = (uint64_t)((unsigned __int128)site->value[metric] * pages / objects);
    division->given[metric] += site->value[metric];
}

static void add_remainder(struct result *result, struct namer *namer, const struct division *division) {
    struct site *site = remainders_add(result, namer, division->pages->remainder, division->thread);
    site->is_rest_of_heap = true;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        site->value[metric] = division->page_bytes[metric] - division->given[metric];
}

void heap_pages_divide(struct result *result, struct namer *namer) {
    if (result->only_objects) return;
    g_autofree struct division *divisions = g_new0(struct division, result->processes->len + 1);
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        if (!lies_in_pages(result, site)) continue;
        division_of(divisions, result, site)->has_objects = true;
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            division_for(metric, divisions, result, site)->object_bytes[metric] += site->value[metric];
    }
    take_pages(result, divisions);
    for (guint i = 0; result->lacks_older_pages && i < result->processes->len; i++)
        add_older_pages(result, &divisions[i], i);
    for (guint i = 0; i < result->sites->len; i++) {
        struct site *site = &g_array_index(result->sites, struct site, i);
        for (size_t m = 0; lies_in_pages(result, site) && m < G_N_ELEMENTS(live_metrics); m++)
            give_to_objects(site, division_for(live_metrics[m], divisions, result, site), live_metrics[m]);
    }
    for (guint i = 0; i < result->processes->len; i++) {
        if (divisions[i].pages)
            add_remainder(result, namer, &divisions[i]);
        else if (!result->lacks_older_pages &&
                 divisions[i].object_bytes[METRIC_PEAK] > result->total[METRIC_PEAK] / NOTABLE_PART &&
                 result->peak_of[MEMORY_MAPPED] >= divisions[i].object_bytes[METRIC_PEAK] / 2)
            warn(result->warnings,
                 "The pages that hold a runtime's objects were not recognised, for lack of names or stacks, "
                 "so the peak does not show the objects. --memory objects does.");
    }
}
