#include "symbolizer/unwind/stack_table.h"

#include <glib.h>

enum { FIRST_BITS = 12, NODES_MAX = 1 << 27 };

struct stack_table {
    GMutex lock;
    GArray *nodes;
    uint32_t *slots; /* open addressing; 0 is empty */
    unsigned bits;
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

uint32_t stack_table_count(const struct stack_table *table) { return table->nodes->len; }

const struct stack_node *stack_table_nodes(const struct stack_table *table) {
    return (const struct stack_node *)table->nodes->data;
}

static uint32_t *slot_for(const struct stack_table *table, struct stack_node node) {
    size_t mask = ((size_t)1 << table->bits) - 1, index = hash_index(stack_node_key(node), table->bits);
    while (table->slots[index] && !stack_node_equal(stack_table_nodes(table)[table->slots[index]], node))
        index = (index + 1) & mask;
    return &table->slots[index];
}

static void grow(struct stack_table *table) {
    g_free(table->slots);
    table->slots = g_new0(uint32_t, (size_t)1 << ++table->bits);
    for (uint32_t id = 1; id < table->nodes->len; id++) *slot_for(table, stack_table_nodes(table)[id]) = id;
}

uint32_t stack_table_add(struct stack_table *table, struct stack_node node) {
    g_mutex_lock(&table->lock);
    uint32_t *slot = slot_for(table, node), id = *slot;
    if (!id && table->nodes->len < NODES_MAX) {
        id = *slot = table->nodes->len;
        g_array_append_val(table->nodes, node);
        if (table->nodes->len > (size_t)1 << (table->bits - 1)) grow(table);
    }
    g_mutex_unlock(&table->lock);
    return id ? id : node.parent;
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
    default:
        return "their unwind data led to no valid frame";
    }
}
