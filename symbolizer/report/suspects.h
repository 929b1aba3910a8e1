/* Leak suspects: the places whose live bytes grow through the run, even if a clean exit frees them. */
#pragma once

#include "symbolizer/analysis/result.h"
#include "symbolizer/report/growth.h"

struct suspect {
    const struct frame *frame; /* as `site_place` gives it */
    uint64_t growth;           /* in bytes */
    uint64_t bytes_per_second;
    enum growth_verdict verdict;
    bool is_estimate;
};

/*
 * At most `limit` of `struct suspect`, the largest growth first. None for a result without a history. If
 * `doubt` is given, it gets a new sentence where there was too little to tell about something larger than any
 * suspect, or else NULL.
 */
GArray *leak_suspects(const struct result *result, guint limit, char **doubt);
