/* Who calls a site, and where it runs. */
#pragma once

#include "symbolizer/analysis/result.h"

/* The frames belong to the result. */
typedef struct callers {
    /* Of the site's heaviest stack, nearest first, without the site. Each caller has the most of what is
     * left. */
    GPtrArray *frames;
    /* The nearest of them that is the user's code, if the site is not; or NULL. */
    const struct frame *user_frame;
    uint32_t thread; /* that has most of the site's metric */
    bool is_only_thread, is_only_process;
} Callers;

struct callers *site_callers(const struct result *result, const struct frame *place, enum metric metric);
/* For a leak suspect, which may have nothing at the peak: by the stacks that grow. */
struct callers *suspect_callers(const struct result *result, const struct frame *place);
void callers_free(struct callers *callers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Callers, callers_free)
