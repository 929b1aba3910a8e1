/*
 * Where the paths to JS objects start: the top-level variables of the program's files and the globals, then
 * those of its packages, then Node's own, and last whatever else V8 takes for a root.
 */
#pragma once

#include "preload/record/object_graph.h"

void v8_roots_search(void *isolate, struct object_graph *graph);
