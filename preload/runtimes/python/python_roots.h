/* Where the paths to Python's objects start: the program's modules, the running frames, the other modules. */
#pragma once

#include "preload/record/object_graph.h"

void python_roots_search(struct object_graph *graph);
