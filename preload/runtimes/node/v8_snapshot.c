#include "preload/runtimes/node/v8_snapshot.h"

#include <string.h>

#include "preload/process/process.h"
#include "preload/process/symbols.h"

enum {
    /* What a snapshot of small objects takes while it is built, for each byte of the heap. */
    SNAPSHOT_BYTES_PER_BYTE = 10,
    USED_HEAP_SIZE = 4, /* in `v8::HeapStatistics` */
    STATISTICS_WORDS_MAX = 32,
    MAP_WORDS_SEARCHED = 10,
};

/* `v8::internal::HeapObjectsMap::EntryInfo`, and a vector of them. The first entry is a dummy. */
struct id_entry {
    uint32_t id;
    uint64_t address, rest;
};

struct id_entries {
    const struct id_entry *begin, *end, *capacity;
};

/* `v8::internal::HeapGraphEdge` */
struct edge {
    uint32_t type : 3;
    const struct v8_node *to;
    const char *name;
};

static struct {
    void *(*heap_profiler)(void *isolate);
    void (*statistics)(void *isolate, uint64_t *out);
    void *(*take)(void *profiler, void *control, void *resolver, bool hides_internals, bool has_numbers);
    void (*delete)(void *snapshot);
    void (*clear_ids)(void *profiler);
    uint32_t (*id_at)(void *profiler, uint64_t address);
    int (*node_count)(void *snapshot);
    const struct v8_node *(*node)(void *snapshot, int index);
    uint32_t (*id)(const struct v8_node *node);
    int (*edge_count)(const struct v8_node *node);
    const struct edge *(*edge)(const struct v8_node *node, int index);
    const struct v8_node *(*edge_target)(const struct edge *edge);
    int (*trim)(size_t kept);
} api;

bool v8_snapshot_find(void) {
    api = (__typeof__(api)){
        symbol_find("_ZN2v87Isolate15GetHeapProfilerEv"),
        symbol_find("_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE"),
        symbol_find(
            "_ZN2v812HeapProfiler16TakeHeapSnapshotEPNS_15ActivityControlEPNS0_18ObjectNameResolverEbb"),
        symbol_find("_ZN2v812HeapSnapshot6DeleteEv"),
        symbol_find("_ZN2v812HeapProfiler14ClearObjectIdsEv"),
        symbol_find("_ZN2v812HeapProfiler11GetObjectIdEPv"),
        symbol_find("_ZNK2v812HeapSnapshot13GetNodesCountEv"),
        symbol_find("_ZNK2v812HeapSnapshot7GetNodeEi"),
        symbol_find("_ZNK2v813HeapGraphNode5GetIdEv"),
        symbol_find("_ZNK2v813HeapGraphNode16GetChildrenCountEv"),
        symbol_find("_ZNK2v813HeapGraphNode8GetChildEi"),
        symbol_find("_ZNK2v813HeapGraphEdge9GetToNodeEv"),
        symbol_find("malloc_trim"),
    };
    if (!api.take)
        api.take = symbol_find(
            "_ZN2v812HeapProfiler16TakeHeapSnapshotEPNS_15ActivityControlEPNS0_19ContextNameResolverEbb");
    return api.heap_profiler && api.statistics && api.take && api.delete &&api.clear_ids && api.id_at &&
           api.node_count && api.node && api.id && api.edge_count && api.edge && api.edge_target;
}

/* The profiler's first field is its map of ids. V8 gives no object's address otherwise. */
static const struct id_entries *find_ids(void *profiler) {
    const uint64_t *map = ((const uint64_t **)profiler)[1];
    if (!address_is_readable((uint64_t)map) || !address_is_readable((uint64_t)&map[MAP_WORDS_SEARCHED + 2]))
        return NULL;
    for (size_t i = 0; i < MAP_WORDS_SEARCHED; i++) {
        const struct id_entries *ids = (const struct id_entries *)&map[i];
        if (map[i] >= map[i + 1] || map[i + 1] > map[i + 2] || (map[i + 1] - map[i]) % sizeof *ids->begin ||
            !address_is_readable(map[i]) || !address_is_readable(map[i + 1] - 1) || ids->begin->id ||
            ids->begin->address)
            continue;
        const struct id_entry *last = ids->end - 1;
        if (last == ids->begin || api.id_at(profiler, last->address) == last->id) return ids;
    }
    return NULL;
}

static bool is_as_expected(const struct v8_snapshot *snapshot) {
    if (snapshot->node_count < 2) return false;
    const struct v8_node *root = v8_node_at(snapshot, 0), *second = v8_node_at(snapshot, 1),
                         *last = v8_node_at(snapshot, snapshot->node_count - 1);
    return last->index == snapshot->node_count - 1 && last->id == api.id(last) &&
           last->snapshot == snapshot->handle && second->type == V8_SYNTHETIC &&
           address_is_readable((uint64_t)second->name) && !strcmp(second->name, "(GC roots)") &&
           api.edge_count(root) && api.edge(root, 0)->type == V8_ELEMENT &&
           api.edge(root, 0)->to == api.edge_target(api.edge(root, 0));
}

/* The ids of objects are odd. */
static bool read_addresses(struct v8_snapshot *snapshot, const struct id_entries *ids) {
    uint32_t highest = 0;
    for (const struct id_entry *entry = ids->begin; entry < ids->end; entry++)
        if (entry->id > highest) highest = entry->id;
    uint64_t *addresses = mapped_array_extend(&snapshot->addresses, (highest / 2 + 1) * sizeof *addresses);
    for (const struct id_entry *entry = ids->begin; addresses && entry < ids->end; entry++)
        if (entry->id % 2) addresses[entry->id / 2] = entry->address;
    return addresses;
}

bool v8_snapshot_take(struct v8_snapshot *snapshot, void *isolate, struct object_graph *graph) {
    *snapshot = (struct v8_snapshot){
        .isolate = isolate, .profiler = api.heap_profiler(isolate), .addresses = {.budget = &graph->budget}};
    uint64_t statistics[STATISTICS_WORDS_MAX] = {0};
    api.statistics(isolate, statistics);
    if (statistics[USED_HEAP_SIZE] > graph->budget.bytes_left / SNAPSHOT_BYTES_PER_BYTE) {
        graph->problem =
            "JS objects have no paths, because the memory limit leaves no room for a heap snapshot, "
            "which can take 10 times the heap.";
        return false;
    }
    const struct id_entries *ids = find_ids(snapshot->profiler);
    snapshot->had_ids = ids && ids->end - ids->begin > 1;
    snapshot->handle = ids ? api.take(snapshot->profiler, NULL, NULL, true, false) : NULL;
    snapshot->node_count = snapshot->handle ? (uint32_t)api.node_count(snapshot->handle) : 0;
    if (is_as_expected(snapshot) && ids == find_ids(snapshot->profiler)) return read_addresses(snapshot, ids);
    graph->problem = "JS objects have no paths, because this version of V8 is not as memtrack expects.";
    return false;
}

/* While V8 has ids, it follows every object that moves. The program's own tools would miss theirs. */
void v8_snapshot_free(struct v8_snapshot *snapshot) {
    mapped_array_deinit(&snapshot->addresses);
    if (!snapshot->handle) return;
    api.delete(snapshot->handle);
    if (!snapshot->had_ids) api.clear_ids(snapshot->profiler);
    if (api.trim) api.trim(0);
}

const struct v8_node *v8_node_at(const struct v8_snapshot *snapshot, uint32_t index) {
    return api.node(snapshot->handle, (int)index);
}

uint64_t v8_node_address(const struct v8_snapshot *snapshot, const struct v8_node *node) {
    bool is_object = node->id % 2 && node->id / 2 < snapshot->addresses.size / sizeof(uint64_t);
    return is_object ? ((const uint64_t *)snapshot->addresses.data)[node->id / 2] : 0;
}

int v8_edge_count(const struct v8_node *node) { return api.edge_count(node); }

struct v8_edge v8_edge_at(const struct v8_node *node, int index) {
    const struct edge *edge = api.edge(node, index);
    return (struct v8_edge){edge->type,
                            edge->type == V8_ELEMENT || edge->type == V8_UNNAMED ? "" : edge->name, edge->to};
}

/* They come after the variables and the properties, of which there can be many. */
const struct v8_node *v8_follow(const struct v8_node *node, const char *name) {
    for (int i = node ? v8_edge_count(node) : 0; i-- > 0;) {
        struct v8_edge edge = v8_edge_at(node, i);
        if (edge.type == V8_INTERNAL && !strcmp(edge.name, name)) return edge.to;
    }
    return NULL;
}
