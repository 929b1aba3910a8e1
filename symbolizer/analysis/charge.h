/* To whom some live bytes are charged. */
#pragma once

#include <stdint.h>

/* Not counted at all: reserved, inherited or filtered out. */
#define NO_SITE UINT32_MAX
/* Allocated outside the region. Freeing it inside lowers the region's live bytes. */
#define OUTSIDE_SITE (UINT32_MAX - 1)

struct charge {
    uint32_t site;
    uint32_t window; /* in which it was allocated */
    uint32_t born;   /* for the builder */
};
