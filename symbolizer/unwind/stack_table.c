#include "symbolizer/unwind/stack_table.h"
#include "symbolizer/runtimes/runtimes.h"

#include <glib.h>

enum { FIRST_BITS = 12, ID_BITS = 27, NODES_MAX = 1 << ID_BITS };

struct stack_table {
    GMutex lock;
    GArray *nodes;
    uint32_t *slots; /* open addressing; 0 is empty. A few bits of the hash above the id save looking at most
                        nodes */
    unsigned bits;
    size_t slots_used;
    uint64_t refused;
};

struct stack_table *stack_table_new(void) {
    struct stack_table *table = g_new0(struct stack_table, 1);
    g_mutex_init(&table->lock);
    table->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct stack_node)), 1);
    table->bits = FIRST_BITS;
    table->slots = g_new0(uint32_t, 1 << FIRST_BITS);
    return table;
}

void stack_table_free(struct stack_table *table) {
    g_mutex_clear(&table->lock);
    g_array_unref(table->nodes);
    g_free(table->slots);
    g_free(table);
}

uint64_t stack_table_refused(const struct stack_table *table) { return table->refused; }

void stack_table_add_refused(struct stack_table *table, uint64_t count) { table->refused += count; }

uint32_t stack_table_count(const struct stack_table *table) { return table->nodes->len; }

const struct stack_node *stack_table_nodes(const struct stack_table *table) {
    return (const struct stack_node *)table->nodes->data;
}

static uint32_t tag_of(struct stack_node node) {
    return (uint32_t)hash_index(stack_node_key(node), 37) << ID_BITS;
}

static uint32_t *slot_for(const struct stack_table *table, struct stack_node node) {
    size_t mask = ((size_t)1 << table->bits) - 1, index = hash_index(stack_node_key(node), table->bits);
    for (uint32_t tag = tag_of(node); table->slots[index]; index = (index + 1) & mask) {
        uint32_t id = table->slots[index] ^ tag;
        if (id < NODES_MAX && stack_node_equal(stack_table_nodes(table)[id], node)) break;
    }
    return &table->slots[index];
}

/* Most nodes are made right after their parent. Those are found by that, and have no slot. */
static bool follows_parent(struct stack_node node, uint32_t id) { return node.parent + 1 == id; }

static void grow(struct stack_table *table) {
    const struct stack_node *nodes = stack_table_nodes(table);
    g_free(table->slots);
    table->slots = g_new0(uint32_t, (size_t)1 << ++table->bits);
    for (uint32_t id = 1; id < table->nodes->len; id++)
        if (!follows_parent(nodes[id], id)) *slot_for(table, nodes[id]) = id | tag_of(nodes[id]);
}

/* Returns 0 if the table is full. */
static uint32_t find_or_append(struct stack_table *table, struct stack_node node) {
    uint32_t count = table->nodes->len, next = node.parent + 1;
    if (next < count && stack_node_equal(stack_table_nodes(table)[next], node)) return next;
    uint32_t *slot = follows_parent(node, count) ? NULL : slot_for(table, node);
    if (slot && *slot) return *slot % NODES_MAX;
    if (count == NODES_MAX) return 0;
    g_array_append_val(table->nodes, node);
    if (slot) *slot = count | tag_of(node);
    if (slot && ++table->slots_used > (size_t)3 << (table->bits - 2)) grow(table);
    return count;
}

uint32_t stack_table_add(struct stack_table *table, struct stack_node node) {
    g_mutex_lock(&table->lock);
    uint32_t id = find_or_append(table, node);
    table->refused += !id;
    g_mutex_unlock(&table->lock);
    return id ? id : node.parent;
}

struct stack_node stack_table_node(struct stack_table *table, uint32_t id) {
    g_mutex_lock(&table->lock);
    struct stack_node node = stack_table_nodes(table)[id];
    g_mutex_unlock(&table->lock);
    return node;
}

const char *truncation_reason(enum stack_marker marker) {
    switch (marker) {
    case TRUNCATED_STACK_SIZE:
        return "they are deeper than MEMTRACK_STACK_SIZE";
    case TRUNCATED_SIDE_STACK:
        return "they are on a coroutine's or a signal handler's stack, whose start was not found";
    case TRUNCATED_MODULE:
        return "they pass through a file that could not be read";
    case TRUNCATED_NO_UNWIND_DATA:
        return "they pass through code with neither unwind data nor frame pointers";
    case TRUNCATED_DEPTH:
        return "they have more frames than the limit";
    case TRUNCATED_CHAIN:
        return "their frame-pointer chains look broken; build with -fno-omit-frame-pointer, or leave "
               "MEMTRACK_UNWIND unset";
    case TRUNCATED_DAMAGE:
        return "the part of the profile that held their outer frames is damaged";
    case TRUNCATED_DEOPTIMIZER:
        return runtimes_deoptimizer_reason();
    default:
        return "their unwind data led to no valid frame";
    }
}
