/*
 * The pages that a runtime maps for its objects. In each process, their live bytes are divided among the
 * sites of the sampled objects, and the rest goes to a remainder, so the totals stay as they are. Estimates
 * that come to more than the pages are scaled down.
 */
#pragma once

#include "symbolizer/analysis/namer.h"

/* Call it once the result has its tree. */
void heap_pages_divide(struct result *result, struct namer *namer);
