/* Adds the sites that stand for memory which belongs to no call. */
#pragma once

#include "symbolizer/analysis/namer.h"

/* The new site has no values, and lasts until the next is added. */
struct site *remainders_add(struct result *result, struct namer *namer, const char *label, uint32_t thread);

/* Those that `result->resident` lists. */
void remainders_add_resident(struct result *result, struct namer *namer);
