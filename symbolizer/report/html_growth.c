#include "symbolizer/report/html_growth.h"

#include "base/order.h"
#include "base/wide_keys.h"

/* A large result has fewer filters judged, since each walks all its sites and cohorts. */
enum { WORK_MAX = 4000000, WORK_PER_FRAME = 20, JUDGED_MIN = 6, JUDGED_MAX = 400 };

enum memory_filter { ANY_MEMORY, ONLY_HEAP, ONLY_MAPPED, ONLY_OBJECTS, MEMORY_FILTER_COUNT };

static const char *const memory_names[] = {"all", "heap", "mapped", "objects"};

struct filter {
    uint32_t pid, tid;
    enum memory_filter memory;
    uint64_t bytes; /* of its cohorts */
};

static bool takes_memory(enum memory_filter filter, enum memory_kind memory) {
    if (filter == ONLY_OBJECTS) return memory == MEMORY_OBJECTS;
    return filter == ANY_MEMORY || (filter == ONLY_HEAP) == (memory == MEMORY_HEAP);
}

static struct filter thread_of(const struct result *result, const struct site *site) {
    const struct result_thread *thread = &g_array_index(result->threads, struct result_thread, site->thread);
    return (struct filter){
        .pid = g_array_index(result->processes, struct result_process, thread->process).pid,
        .tid = thread->tid};
}

static bool takes(const struct filter *filter, const struct result *result, guint index) {
    const struct site *site = &g_array_index(result->sites, struct site, index);
    struct filter own = thread_of(result, site);
    return takes_memory(filter->memory, site->memory) && (!filter->pid || filter->pid == own.pid) &&
           (!filter->tid || filter->tid == own.tid);
}

/* `places` leads from a pid and a tid to the index of their first filter, plus one. */
static void count_in(GArray *filters, GHashTable *places, uint32_t pid, uint32_t tid, enum memory_kind memory,
                     uint64_t bytes) {
    void *key = (void *)((uint64_t)pid << 32 | tid);
    guint first = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
    if (!first) {
        g_hash_table_insert(places, key, GUINT_TO_POINTER(first = filters->len + 1));
        for (enum memory_filter each = 0; each < MEMORY_FILTER_COUNT; each++)
            g_array_append_vals(filters, &(struct filter){.pid = pid, .tid = tid, .memory = each}, 1);
    }
    for (enum memory_filter each = 0; each < MEMORY_FILTER_COUNT; each++)
        if (takes_memory(each, memory))
            g_array_index(filters, struct filter, first - 1 + each).bytes += bytes;
}

/* A thread's filters come after all others, and the heavier first. */
static int by_priority(const void *left, const void *right) {
    const struct filter *a = left, *b = right;
    return !a->tid != !b->tid ? ORDER(!b->tid, !a->tid) : ORDER(b->bytes, a->bytes);
}

static GArray *list_filters(const struct result *result) {
    GArray *filters = g_array_new(FALSE, FALSE, sizeof(struct filter));
    g_autoptr(GHashTable) places = wide_key_table_new();
    for (guint i = 0; i < result->history->cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(result->history->cohorts, struct cohort, i);
        const struct site *site = &g_array_index(result->sites, struct site, cohort->site);
        struct filter own = thread_of(result, site);
        count_in(filters, places, 0, 0, site->memory, cohort->bytes);
        if (own.pid && result->processes->len > 1)
            count_in(filters, places, own.pid, 0, site->memory, cohort->bytes);
        if (own.tid && result->threads->len > 1)
            count_in(filters, places, own.pid, own.tid, site->memory, cohort->bytes);
    }
    g_array_sort(filters, by_priority);
    return filters;
}

static uint64_t peak_of(const struct filter *filter, const struct result *result) {
    enum peak_scope scope = filter->tid ? SCOPE_THREAD : filter->pid ? SCOPE_PROCESS : SCOPE_RUN;
    enum peak_among among = filter->memory == ANY_MEMORY     ? AMONG_ALL
                            : filter->memory == ONLY_OBJECTS ? AMONG_OBJECTS
                                                             : AMONG_KIND;
    uint64_t peak = 0;
    for (guint i = 0; i < result->sites->len; i++)
        if (takes(filter, result, i) &&
            (among == AMONG_OBJECTS || !lies_in_pages(result, &g_array_index(result->sites, struct site, i))))
            peak += g_array_index(result->history->details, struct site_details, i).shares.peak[scope][among];
    return peak;
}

/* The copy is the result as far as the suspects depend on it. */
static void judge_filtered(const struct result *result, const struct filter *filter,
                           struct filtered_growth *growth) {
    struct result copy = *result;
    struct history history = *result->history;
    g_autoptr(GArray) cohorts = g_array_new(FALSE, FALSE, sizeof(struct cohort));
    for (guint i = 0; i < history.cohorts->len; i++)
        if (takes(filter, result, g_array_index(history.cohorts, struct cohort, i).site))
            g_array_append_val(cohorts, g_array_index(history.cohorts, struct cohort, i));
    history.cohorts = cohorts;
    if (filter->pid && history.tear_downs)
        history.tear_down_steps =
            GPOINTER_TO_INT(g_hash_table_lookup(history.tear_downs, GUINT_TO_POINTER(filter->pid)));
    copy.history = &history;
    copy.total[METRIC_PEAK] = peak_of(filter, result);
    if (filter->memory == ONLY_HEAP) copy.object_sample_bytes = 0;
    if (filter->memory == ONLY_OBJECTS) copy.sample_bytes = 0;
    growth->suspects = leak_suspects(&copy, SUSPECTS_MAX, &growth->doubt);
    /* Beside a suspect it adds little. */
    if (growth->suspects->len) g_clear_pointer(&growth->doubt, g_free);
}

static void clear_growth(void *element) {
    struct filtered_growth *growth = element;
    g_clear_pointer(&growth->suspects, g_array_unref);
    g_free(growth->doubt);
}

GArray *growth_by_filter(const struct result *result, const struct finding *finding) {
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct filtered_growth));
    g_array_set_clear_func(all, clear_growth);
    struct filtered_growth whole = {.memory = memory_names[ANY_MEMORY],
                                    .suspects = g_array_ref(finding->suspects),
                                    .doubt = g_strdup(finding->doubt)};
    g_array_append_val(all, whole);
    if (!result->history) return all;

    g_autoptr(GArray) filters = list_filters(result);
    size_t work =
        (size_t)result->frames->len * WORK_PER_FRAME + result->nodes->len + result->history->cohorts->len;
    size_t judged_max = CLAMP(WORK_MAX / work, JUDGED_MIN, JUDGED_MAX);
    for (guint i = 0; i < filters->len; i++) {
        const struct filter *filter = &g_array_index(filters, struct filter, i);
        if (filter->bytes < GROWTH_MIN || (!filter->pid && !filter->tid && filter->memory == ANY_MEMORY))
            continue;
        struct filtered_growth growth = {
            .pid = filter->pid, .tid = filter->tid, .memory = memory_names[filter->memory]};
        if (all->len <= judged_max) judge_filtered(result, filter, &growth);
        g_array_append_val(all, growth);
    }
    return all;
}
