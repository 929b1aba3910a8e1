#include "symbolizer/report/html_digest.h"

#include "base/order.h"
#include "symbolizer/report/top_sites.h"

/* With nothing kept there is one entry and about HISTORY_STEPS^2 cohorts, so some detail always fits. */
enum { MAX_NODES = 30000, MAX_PLACES = 1000, MAX_THREADS = 200, MAX_ENTRIES = 40000, MAX_COHORTS = 100000 };

/* For each item, how many outweigh it. Items without weight have the rank UINT32_MAX. */
struct ranking {
    const struct result *result;
    uint32_t *nodes, *places, *threads;
};

static gint by_falling_weight(gconstpointer left, gconstpointer right, gpointer data) {
    const double *weights = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (weights[a] != weights[b]) return weights[a] > weights[b] ? -1 : 1;
    return ORDER(a, b); /* a parent before a child of the same weight */
}

static uint32_t *rank(double *weights, uint32_t count) {
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint32_t *ranks = g_new(uint32_t, (size_t)count + 1);
    for (uint32_t i = 0; i < count; i++) {
        ranks[i] = UINT32_MAX;
        if (weights[i] > 0) g_array_append_val(order, i);
    }
    g_array_sort_with_data(order, by_falling_weight, weights);
    for (guint i = 0; i < order->len; i++) ranks[g_array_index(order, uint32_t, i)] = i;
    return ranks;
}

/* What only a filter shows: the site at the peaks of its process and of its kind, and its objects' churn. */
enum { FILTER_WEIGHTS = 3 };

static void weigh_filtered(const GArray *details, double *weights) {
    double totals[FILTER_WEIGHTS] = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < details->len; i++) {
            const struct site_shares *shares = &g_array_index(details, struct site_details, i).shares;
            const uint64_t values[FILTER_WEIGHTS] = {shares->peak[SCOPE_PROCESS][AMONG_ALL],
                                                     shares->peak[SCOPE_RUN][AMONG_KIND], shares->allocated};
            for (int w = 0; w < FILTER_WEIGHTS; w++) {
                if (!pass)
                    totals[w] += (double)values[w];
                else if (values[w])
                    weights[i] += (double)values[w] / totals[w];
            }
        }
    }
}

/* A site weighs the sum of its shares: of each metric, of those, and of the bytes that outlive their step. */
static double *weigh_sites(const struct result *result) {
    double *weights = g_new0(double, (size_t)result->sites->len + 1);
    for (guint i = 0; i < result->sites->len; i++)
        for (int m = 0; m < METRIC_COUNT; m++)
            weights[i] += (double)g_array_index(result->sites, struct site, i).value[m] /
                          (double)MAX(result->total[m], 1);
    if (!result->history) return weights;

    weigh_filtered(result->history->details, weights);
    const GArray *cohorts = result->history->cohorts;
    double total = 1;
    for (guint i = 0; i < cohorts->len; i++) total += (double)g_array_index(cohorts, struct cohort, i).bytes;
    for (guint i = 0; i < cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(cohorts, struct cohort, i);
        weights[cohort->site] += (double)cohort->bytes / total;
    }
    return weights;
}

struct ranking *ranking_new(const struct result *result, GHashTable *favoured) {
    struct ranking *ranking = g_new0(struct ranking, 1);
    ranking->result = result;
    g_autofree double *sites = weigh_sites(result);
    g_autofree double *nodes = g_new0(double, result->nodes->len);
    g_autofree double *places = g_new0(double, (size_t)result->frames->len + 1);
    g_autofree double *threads = g_new0(double, (size_t)result->threads->len + 1);
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        nodes[site->node] += sites[i];
        places[result->blames[site->node].site] += sites[i];
        threads[site->thread] += sites[i];
    }
    for (guint i = result->nodes->len - 1; i > 0; i--)
        nodes[g_array_index(result->nodes, struct call_node, i).parent] += nodes[i];
    for (guint f = 0; f < result->frames->len; f++)
        if (g_hash_table_contains(favoured, &g_array_index(result->frames, struct frame, f)))
            places[f + 1] += METRIC_COUNT + FILTER_WEIGHTS + 1;
    ranking->nodes = rank(nodes, result->nodes->len);
    ranking->places = rank(places, result->frames->len + 1);
    ranking->threads = rank(threads, result->threads->len);
    return ranking;
}

void ranking_free(struct ranking *ranking) {
    g_free(ranking->nodes);
    g_free(ranking->places);
    g_free(ranking->threads);
    g_free(ranking);
}

/* Returns, for each of the result's nodes, the digest's node that takes its sites. */
static uint32_t *keep_nodes(const struct ranking *ranking, uint32_t limit, GArray *kept) {
    const GArray *nodes = ranking->result->nodes;
    uint32_t *targets = g_new0(uint32_t, nodes->len);
    g_autofree uint32_t *merged_child = g_new0(uint32_t, nodes->len);
    g_array_set_size(kept, 1);
    for (guint i = 1; i < nodes->len; i++) {
        const struct call_node *node = &g_array_index(nodes, struct call_node, i);
        struct call_node copy = {.parent = targets[node->parent], .frame = node->frame};
        if (ranking->nodes[i] == UINT32_MAX ||
            g_array_index(kept, struct call_node, copy.parent).frame == DIGEST_MERGED) {
            targets[i] = copy.parent;
        } else if (ranking->nodes[i] < limit) {
            targets[i] = kept->len;
            g_array_append_val(kept, copy);
        } else {
            if (!merged_child[node->parent]) {
                merged_child[node->parent] = kept->len;
                copy.frame = DIGEST_MERGED;
                g_array_append_val(kept, copy);
            }
            targets[i] = merged_child[node->parent];
        }
    }
    return targets;
}

/* Likewise for threads. The light threads of a process stay with it, if it has a heavy one. */
static uint32_t *keep_threads(const struct ranking *ranking, uint32_t limit, GArray *kept) {
    const struct result *result = ranking->result;
    uint32_t *targets = g_new0(uint32_t, (size_t)result->threads->len + 1);
    guint no_process = result->processes->len;
    g_autofree bool *is_listed = g_new0(bool, (size_t)no_process + 1);
    g_autofree uint32_t *rest_plus_one = g_new0(uint32_t, (size_t)no_process + 1);
    for (guint i = 0; i < result->threads->len; i++) {
        if (ranking->threads[i] >= limit) continue;
        struct digest_thread thread = {i, g_array_index(result->threads, struct result_thread, i).process};
        is_listed[thread.process] = true;
        targets[i] = kept->len;
        g_array_append_val(kept, thread);
    }
    for (guint i = 0; i < result->threads->len; i++) {
        if (ranking->threads[i] < limit || ranking->threads[i] == UINT32_MAX) continue;
        uint32_t process = g_array_index(result->threads, struct result_thread, i).process;
        if (!is_listed[process]) process = no_process;
        if (!rest_plus_one[process]) {
            struct digest_thread rest = {DIGEST_MERGED, process == no_process ? DIGEST_MERGED : process};
            g_array_append_val(kept, rest);
            rest_plus_one[process] = kept->len;
        }
        targets[i] = rest_plus_one[process] - 1;
    }
    return targets;
}

static guint hash_entry(gconstpointer key) {
    const struct digest_entry *entry = key;
    return (entry->node * 1000003 + entry->place) * 257 + entry->thread;
}

static gboolean same_entry(gconstpointer left, gconstpointer right) {
    const struct digest_entry *a = left, *b = right;
    return a->node == b->node && a->thread == b->thread && a->place == b->place && a->part == b->part &&
           a->memory == b->memory && a->is_estimate == b->is_estimate;
}

static void add_details(struct site_details *sum, const struct site_details *part) {
    if (part->largest) sum->smallest = sum->largest ? MIN(sum->smallest, part->smallest) : part->smallest;
    sum->largest = MAX(sum->largest, part->largest);
    sum->freed += part->freed;
    sum->lifetimes_ns += part->lifetimes_ns;
    sum->shares.leaked += part->shares.leaked;
    sum->shares.allocated += part->shares.allocated;
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        for (int among = 0; among < AMONG_COUNT; among++)
            sum->shares.peak[scope][among] += part->shares.peak[scope][among];
}

static enum digest_part part_of(const struct result *result, const struct site *site) {
    if (site->holds_objects) return DIGEST_PAGES;
    if (lies_in_pages(result, site)) return DIGEST_OBJECTS;
    return site->is_rest_of_heap ? DIGEST_REMAINDER : DIGEST_OWN;
}

/* Fills `entry_of`, which has a slot for each site. False if there are too many entries. */
static bool merge_sites(const struct ranking *ranking, double detail, struct digest *digest,
                        uint32_t *entry_of) {
    const struct result *result = ranking->result;
    g_autofree uint32_t *nodes = keep_nodes(ranking, (uint32_t)(MAX_NODES * detail), digest->nodes);
    g_autofree uint32_t *threads = keep_threads(ranking, (uint32_t)(MAX_THREADS * detail), digest->threads);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_entry, same_entry);
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        if (ranking->threads[site->thread] == UINT32_MAX) continue; /* all its figures are zero */
        struct digest_entry key = {.node = nodes[site->node],
                                   .thread = threads[site->thread],
                                   .place = result->blames[site->node].site,
                                   .index = digest->entries->len,
                                   .part = part_of(result, site),
                                   .memory = site->memory,
                                   .is_estimate = site_is_estimate(result, site)};
        if (ranking->places[key.place] >= (uint32_t)(MAX_PLACES * detail)) key.place = DIGEST_MERGED;
        struct digest_entry *entry = g_hash_table_lookup(seen, &key);
        if (!entry) {
            if (key.index == MAX_ENTRIES) return false;
            entry = g_memdup2(&key, sizeof key);
            g_ptr_array_add(digest->entries, entry);
            g_hash_table_add(seen, entry);
        }
        entry_of[i] = entry->index;
        for (int m = 0; m < METRIC_COUNT; m++) entry->value[m] += site->value[m];
        if (result->history)
            add_details(&entry->details, &g_array_index(result->history->details, struct site_details, i));
    }
    return true;
}

/* False if there are too many. */
static bool merge_cohorts(const GArray *cohorts, const uint32_t *entry_of, GPtrArray *merged) {
    G_STATIC_ASSERT(MAX_ENTRIES <= 1 << 16 && HISTORY_STEPS < 1 << 7);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < cohorts->len; i++) {
        struct cohort cohort = g_array_index(cohorts, struct cohort, i);
        if (!cohort.bytes) continue;
        cohort.site = entry_of[cohort.site];
        guint key = cohort.site << 15 | (guint)cohort.born << 8 | (guint)cohort.died << 1 | cohort.leaked;
        struct cohort *sum = g_hash_table_lookup(seen, GUINT_TO_POINTER(key));
        if (sum) {
            sum->bytes += cohort.bytes;
            continue;
        }
        if (merged->len == MAX_COHORTS) return false;
        sum = g_memdup2(&cohort, sizeof cohort);
        g_ptr_array_add(merged, sum);
        g_hash_table_insert(seen, GUINT_TO_POINTER(key), sum);
    }
    return true;
}

struct digest *digest_new(const struct ranking *ranking, double detail) {
    const struct result *result = ranking->result;
    struct digest *digest = g_new(struct digest, 1);
    *digest = (struct digest){.nodes = g_array_new(FALSE, TRUE, sizeof(struct call_node)),
                              .threads = g_array_new(FALSE, FALSE, sizeof(struct digest_thread)),
                              .entries = g_ptr_array_new_with_free_func(g_free),
                              .cohorts = g_ptr_array_new_with_free_func(g_free)};
    g_autofree uint32_t *entry_of = g_new0(uint32_t, (size_t)result->sites->len + 1);
    if (merge_sites(ranking, detail, digest, entry_of) &&
        (!result->history || merge_cohorts(result->history->cohorts, entry_of, digest->cohorts)))
        return digest;
    digest_free(digest);
    return NULL;
}

void digest_free(struct digest *digest) {
    g_array_unref(digest->nodes);
    g_array_unref(digest->threads);
    g_ptr_array_unref(digest->entries);
    g_ptr_array_unref(digest->cohorts);
    g_free(digest);
}
