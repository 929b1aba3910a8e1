/* What keeps a site's memory alive, and the reverse: the roots that keep most, with the sites that made it.
 */
#pragma once

#include "symbolizer/analysis/result.h"

/* The labels belong to the result. */
typedef struct kept_by {
    GPtrArray *steps; /* from the root on */
    uint64_t bytes;   /* that are kept along this path, of the site's `of` at the time of the scan */
    uint64_t of;
} KeptBy;

/*
 * The path that holds most of a place's bytes, as far as most of those go the same way. For METRIC_LOST, only
 * lost bytes count. NULL if too little of the place's `value` was left when its process was scanned to speak
 * for it.
 */
struct kept_by *kept_by_find(const struct result *result, const struct frame *place, enum metric metric,
                             uint64_t value);
void kept_by_free(struct kept_by *kept);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeptBy, kept_by_free)

/* The steps with arrows between them, and the share unless it is all. Not escaped; the caller frees it. */
char *kept_by_text(const struct kept_by *kept);

enum { ROOT_SITES_MAX = 3 };

struct heavy_root {
    const char *label;
    uint64_t bytes;
    bool is_estimate;
    guint site_count;
    struct root_site {
        const struct frame *frame;
        uint64_t bytes;
    } sites[ROOT_SITES_MAX];
};

/* At most `limit` of `struct heavy_root`, the heaviest first. Lost memory has no root. */
GArray *heavy_roots(const struct result *result, guint limit);
