/* Two sets of results side by side, judged against their gates. It borrows from both. */
#pragma once

#include "runner/compare/grown_line.h"
#include "runner/compare/growth.h"

/* In rising order of importance. */
enum verdict {
    VERDICT_UNCHANGED,
    VERDICT_IMPROVED,
    VERDICT_NEW,
    VERDICT_MISSING,
    VERDICT_OVER_BUDGET,
    VERDICT_REGRESSED,
    VERDICT_FAILED
};

struct metric_change {
    const struct growth *cause; /* one of `functions`, or NULL */
    struct grown_line grown;
    bool line_is_in_cause; /* if that has none, it is any line that accounts for much */
    enum verdict verdict;
    bool is_left_out; /* the two sides did not measure it in the same way */
    double percent;   /* infinite from a base of 0 */
    GArray *functions,
        *paths; /* struct growth, the largest first; NULL unless it regressed or is over its budget */
};

struct pair {
    const char *name;
    const struct benchmark *base, *head; /* one may be NULL; `base` is also NULL if it failed */
    struct gate gate;
    enum verdict verdict;
    const char *error;   /* why it failed; or NULL */
    bool gates_resident; /* it has limits of its own, or the other figures miss much */
    struct metric_change metrics[FIGURE_COUNT];
};

struct comparison {
    GArray *pairs; /* the most important first */
    GPtrArray *warnings;
    unsigned counts[VERDICT_FAILED + 1];
};

/* `overrides` come before the gates that the head's results hold. */
void comparison_init(struct comparison *comparison, const GPtrArray *base, const GPtrArray *head,
                     const struct gate *overrides);
void comparison_deinit(struct comparison *comparison);

/* 0, 1 for a regression or an exceeded budget, 2 if a benchmark failed. */
int comparison_status(const struct comparison *comparison);
const char *verdict_name(enum verdict verdict);
