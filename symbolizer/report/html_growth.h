/* The leak suspects that each of the page's filters would find. */
#pragma once

#include "symbolizer/report/finding.h"
#include "symbolizer/report/suspects.h"

struct filtered_growth {
    uint32_t pid, tid;  /* 0 for all */
    const char *memory; /* as `--memory` names it */
    GArray *suspects;   /* struct suspect; NULL if there were too many filters to judge this one */
    char *doubt;        /* or NULL */
};

/*
 * An array of `struct filtered_growth`, which begins with the finding's, for no filter. It leaves out the
 * filters that have too few bytes for anything to grow.
 */
GArray *growth_by_filter(const struct result *result, const struct finding *finding);
