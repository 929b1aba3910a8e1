/* Adds a snapshot's objects to a graph, by their strong references, with the names that a reader knows. */
#pragma once

#include "preload/runtimes/node/v8_snapshot.h"

struct v8_search {
    const struct v8_snapshot *snapshot;
    struct object_graph *graph;
    struct mapped_array visited;       /* a byte for each of the snapshot's nodes */
    struct mapped_array origins;       /* for each of the graph's nodes, the index of the snapshot's */
    struct word_map words;             /* see v8_words.h */
    struct word_map function_of_scope; /* from a ScopeInfo's node to the function's */
    struct word_map labels;            /* by the address of a name, and its use */
    /* Shapes, prototypes and code lead everywhere, and explain little. They come last. */
    bool follows_all;
    /* While this list of global handles is set, those of `v8_recent_functions.h` in it are not followed. */
    const struct v8_node *handles;
};

bool v8_search_begin(struct v8_search *search, const struct v8_snapshot *snapshot,
                     struct object_graph *graph);
/* Whether this is the first call for the node. */
bool v8_search_visit(struct v8_search *search, const struct v8_node *node);
/* For a node that has been visited. `parent` is 0 for a root. */
void v8_search_place(struct v8_search *search, const struct v8_node *node, uint32_t parent, uint32_t edge);
/* The label of a property's name. */
uint32_t v8_search_property(struct v8_search *search, const char *name);
/* Adds all that the objects so far lead to. */
void v8_search_run(struct v8_search *search);
void v8_search_end(struct v8_search *search);

bool v8_is_context(const struct v8_node *node);
bool v8_is_native_context(const struct v8_node *node);
