/* Joins the runtimes' graphs to the sampled objects and the blocks, and keeps only the nodes that lead to
 * one. */
#pragma once

#include "symbolizer/scan/reach.h"

void graphs_join(struct reach *reach);
