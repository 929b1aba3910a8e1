/*
 * Every distinct stack of a run, as a tree: a stack is the id of its innermost node. Ids depend on the order
 * in which threads get there, but a parent's is always lower. Adding is thread-safe, each thread through a
 * cache of its own; reading is for when that has ended.
 */
#pragma once

#include <stdint.h>

#include "common/hash.h"

/* Stands in a node's `location` for something that is no code. Profiles store them, so add new ones at the
 * end. */
enum stack_marker {
    MARKER_FIRST = 0x7fffff00,
    MARKER_WORK = MARKER_FIRST, /* the frames inside are those of a thread that works for the call outside */
    MARKER_TOUCH,               /* the call outside is taken to have first touched some pages */
    MARKER_GAP,                 /* frames may be missing here */
    /* The outermost node of a stack that could not be walked to its root. */
    TRUNCATED_STACK_SIZE,
    TRUNCATED_SIDE_STACK,
    TRUNCATED_MODULE,
    TRUNCATED_NO_UNWIND_DATA,
    TRUNCATED_BAD_FRAME,
    TRUNCATED_DEPTH,
    TRUNCATED_CHAIN,
    TRUNCATED_DEOPTIMIZER,
    TRUNCATED_DAMAGE,
    MARKER_END,
};

/* The `line` of a MARKER_WORK whose call waits for the work, and is not known to have queued it. */
enum { WORK_IS_AWAITED = 1 };
/* The `line` of a MARKER_TOUCH whose call is only the one that reserved the pages. */
enum { TOUCH_IS_UNKNOWN = 1 };

enum { STACK_ROOT = 0, TRUNCATION_CAUSES = MARKER_END - TRUNCATED_STACK_SIZE, STACK_CACHE_BITS = 16 };

struct stack_node {
    uint32_t parent;
    uint32_t location; /* the id of one, or an enum stack_marker */
    uint32_t line;     /* of a script's frame, or its position; or 0 */
};

struct stack_table;

struct stack_cache {
    struct stack_table *table;
    struct {
        struct stack_node node;
        uint32_t id;
    } entries[1 << STACK_CACHE_BITS];
};

struct stack_table *stack_table_new(void);
void stack_table_free(struct stack_table *table);

/* When the table is full, returns the parent, and counts that. */
uint32_t stack_table_add(struct stack_table *table, struct stack_node node);

/* Unlike the functions below, this is safe while threads are adding. */
struct stack_node stack_table_node(struct stack_table *table, uint32_t id);

uint64_t stack_table_refused(const struct stack_table *table);
/* For those that an earlier table refused. */
void stack_table_add_refused(struct stack_table *table, uint64_t count);
uint32_t stack_table_count(const struct stack_table *table);
const struct stack_node *stack_table_nodes(const struct stack_table *table);

/* Completes "stacks are cut, because ...". */
const char *truncation_reason(enum stack_marker marker);

static inline uint64_t stack_node_key(struct stack_node node) {
    return ((uint64_t)node.parent << 32 | node.location) + (uint64_t)node.line * 0x9e3779b1000;
}

static inline int stack_node_equal(struct stack_node a, struct stack_node b) {
    return !((a.parent ^ b.parent) | (a.location ^ b.location) | (a.line ^ b.line));
}

static inline uint32_t stack_child(struct stack_cache *cache, struct stack_node node) {
    __auto_type entry = &cache->entries[hash_index(stack_node_key(node), STACK_CACHE_BITS)];
    if (__builtin_expect(!entry->id || !stack_node_equal(entry->node, node), 0)) {
        entry->node = node;
        entry->id = stack_table_add(cache->table, node);
    }
    return entry->id;
}
