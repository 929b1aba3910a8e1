#include "symbolizer/jit/jit_index.h"

#include <stdlib.h>

#include "base/order.h"

/* Node 1 is the root, and node i has the children 2i and 2i + 1. Leaf `bound_count + i` begins at bounds[i].
 */
struct jit_index {
    uint64_t *bounds;
    size_t bound_count;
    uint32_t *first;     /* node i lists positions[first[i]] up to positions[first[i + 1]] */
    uint32_t *positions; /* rising within a node */
    uint64_t *times;     /* by position */
};

enum { MAX_NODES_PER_RANGE = 2 * 64 };

static int compare_bounds(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return ORDER(a, b);
}

static void collect_bounds(struct jit_index *index, const struct jit_range *ranges, size_t count) {
    /* With 0 among the bounds, every address has a leaf. */
    size_t total = 2 * count + 1;
    uint64_t *bounds = g_new0(uint64_t, total);
    for (size_t i = 0; i < count; i++) {
        bounds[2 * i + 1] = ranges[i].start;
        bounds[2 * i + 2] = ranges[i].end;
    }
    qsort(bounds, total, sizeof *bounds, compare_bounds);
    size_t distinct = 1;
    for (size_t i = 1; i < total; i++)
        if (bounds[i] != bounds[distinct - 1]) bounds[distinct++] = bounds[i];
    index->bounds = g_renew(uint64_t, bounds, distinct);
    index->bound_count = distinct;
}

static size_t leaf_of(const struct jit_index *index, uint64_t address) {
    size_t low = 0, high = index->bound_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (index->bounds[middle] <= address)
            low = middle;
        else
            high = middle;
    }
    return index->bound_count + low;
}

/* Lists the fewest nodes that together cover exactly the range, and returns their number. */
static size_t nodes_of(const struct jit_index *index, const struct jit_range *range, size_t *nodes) {
    size_t count = 0;
    size_t low = leaf_of(index, range->start), high = leaf_of(index, range->end);
    for (; low < high; low /= 2, high /= 2) {
        if (low % 2) nodes[count++] = low++;
        if (high % 2) nodes[count++] = --high;
    }
    return count;
}

struct jit_index *jit_index_new(const struct jit_range *ranges, uint32_t count) {
    struct jit_index *index = g_new0(struct jit_index, 1);
    collect_bounds(index, ranges, count);

    /* A counting sort: find where each node's list ends, then fill the lists backwards. */
    size_t node_count = 2 * index->bound_count, nodes[MAX_NODES_PER_RANGE];
    index->first = g_new0(uint32_t, node_count + 1);
    for (uint32_t i = 0; i < count; i++)
        for (size_t n = nodes_of(index, &ranges[i], nodes); n-- > 0;) index->first[nodes[n]]++;
    for (size_t node = 1; node <= node_count; node++) index->first[node] += index->first[node - 1];

    index->positions = g_new(uint32_t, index->first[node_count]);
    index->times = g_new(uint64_t, count);
    for (uint32_t i = count; i-- > 0;) {
        index->times[i] = ranges[i].time;
        for (size_t n = nodes_of(index, &ranges[i], nodes); n-- > 0;)
            index->positions[--index->first[nodes[n]]] = i;
    }
    return index;
}

void jit_index_free(struct jit_index *index) {
    if (!index) return;
    g_free(index->bounds);
    g_free(index->first);
    g_free(index->positions);
    g_free(index->times);
    g_free(index);
}

struct jit_index_hit jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time) {
    struct jit_index_hit hit = {-1, UINT64_MAX};
    for (size_t node = leaf_of(index, address); node > 0; node /= 2) {
        uint32_t begin = index->first[node], end = index->first[node + 1];
        uint32_t low = begin, high = end;
        while (low < high) {
            uint32_t middle = low + (high - low) / 2;
            if (index->times[index->positions[middle]] <= time)
                low = middle + 1;
            else
                high = middle;
        }
        if (low > begin) hit.position = MAX(hit.position, (int64_t)index->positions[low - 1]);
        if (low < end) hit.next_time = MIN(hit.next_time, index->times[index->positions[low]]);
    }
    return hit;
}
