/* Leak suspects: the places whose live bytes grow through the run, even if a clean exit frees them. */
#pragma once

#include "symbolizer/analysis/result.h"

struct suspect {
    const struct frame *frame; /* as `charged_frames` gives it */
    uint64_t growth;           /* in bytes */
    uint64_t bytes_per_second;
};

/* At most `limit` of `struct suspect`, the largest growth first. None for a result without a history. */
GArray *leak_suspects(const struct result *result, guint limit);
