/* Adds Python's objects to a graph, by the references that its collector follows. */
#pragma once

#include "preload/runtimes/python/python_attributes.h"

struct python_search {
    struct object_graph *graph;
    struct python_attributes attributes;
    struct word_map type_labels, name_labels; /* by object */
    /* An instance's attributes can be data, so each keeps its name only if some code spells it. */
    struct word_map attribute_labels, names_in_code;
    struct mapped_array found; /* of the object in hand */
    const void *own_type;      /* likewise */
};

void python_search_begin(struct python_search *search, struct object_graph *graph);
/* Does nothing for NULL, and for an object that has been visited. `parent` is 0 for a root. */
void python_search_add(struct python_search *search, void *object, uint32_t parent, uint32_t edge);
/* The same for one that the caller has marked as visited. */
void python_search_place(struct python_search *search, void *object, uint32_t parent, uint32_t edge);
/* For code that is running, and so may belong to no function. */
void python_search_read_code(struct python_search *search, void *code);
/* Adds all that the objects so far lead to. */
void python_search_run(struct python_search *search);
void python_search_end(struct python_search *search);
