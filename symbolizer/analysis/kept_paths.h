/* Turns scans' forests into the result's tree of named paths, with what each site has at the end of each. */
#pragma once

#include "symbolizer/analysis/namer.h"
#include "symbolizer/profile/scans.h"

#define JOINED_BYTES_MAX ((UINT64_C(1) << 56) - 1)

/* A scan's step, with what the recording knows of its block or object. */
struct joined_step {
    uint32_t parent, edge, type;
    uint32_t site; /* or NO_SITE */
    uint64_t bytes : 56;
    uint64_t kind : 7; /* enum step_kind */
    uint64_t was_freed_later : 1;
};

struct kept_paths;

struct kept_paths *kept_paths_new(struct result *result);
/* Both arrays are by number, and so start with a blank. */
void kept_paths_add(struct kept_paths *paths, const GArray *steps, const GPtrArray *labels);
/* Gives the sites their `lost` if the result has that, and frees `paths`. */
void kept_paths_finish(struct kept_paths *paths, struct namer *namer);
