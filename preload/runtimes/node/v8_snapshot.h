/*
 * V8's own heap snapshot, read where V8 built it. Its strings are the program's data, and are never written
 * anywhere. Call these on the isolate's thread, and allocate no object in between: the addresses would move.
 */
#pragma once

#include "preload/record/object_graph.h"

/* `v8::HeapGraphNode::Type` and `v8::HeapGraphEdge::Type` */
enum v8_node_type {
    V8_HIDDEN,
    V8_ARRAY,
    V8_STRING,
    V8_OBJECT,
    V8_CODE,
    V8_CLOSURE,
    V8_REGEXP,
    V8_NUMBER,
    V8_NATIVE,
    V8_SYNTHETIC,
    V8_CONS_STRING,
    V8_SLICED_STRING,
    V8_SYMBOL,
    V8_BIGINT,
    V8_SHAPE,
};

enum v8_edge_type { V8_VARIABLE, V8_ELEMENT, V8_PROPERTY, V8_INTERNAL, V8_UNNAMED, V8_SHORTCUT, V8_WEAK };

/* `v8::internal::HeapEntry`. V8's functions for the names would make a string object of each. */
struct v8_node {
    uint32_t type : 4, index : 28;
    uint32_t children;
    uint64_t bytes;
    void *snapshot;
    const char *name;
    uint32_t id;
};

struct v8_edge {
    enum v8_edge_type type;
    const char *name; /* empty for an element */
    const struct v8_node *to;
};

struct v8_snapshot {
    void *isolate, *profiler, *handle;
    bool had_ids; /* from a snapshot of the program's own */
    uint32_t node_count;
    struct mapped_array addresses; /* by half the id */
};

/* Returns whether all of its functions are there. Call before main. */
bool v8_snapshot_find(void);

/* Runs full collections. On failure it sets the graph's problem, and must still be freed. */
bool v8_snapshot_take(struct v8_snapshot *snapshot, void *isolate, struct object_graph *graph);
void v8_snapshot_free(struct v8_snapshot *snapshot);

/* The first is the root. */
const struct v8_node *v8_node_at(const struct v8_snapshot *snapshot, uint32_t index);
/* 0 for a node that is no object. */
uint64_t v8_node_address(const struct v8_snapshot *snapshot, const struct v8_node *node);

int v8_edge_count(const struct v8_node *node);
struct v8_edge v8_edge_at(const struct v8_node *node, int index);
/* Where the internal edge with that name leads, or NULL. Takes NULL too. */
const struct v8_node *v8_follow(const struct v8_node *node, const char *name);
