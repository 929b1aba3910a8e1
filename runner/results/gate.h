/* The limits that a benchmark is held to, for each metric. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/metric.h"

enum limit_kind {
    LIMIT_THRESHOLD, /* percent of growth */
    LIMIT_FLOOR,     /* growth that is always let through */
    LIMIT_BUDGET,    /* the most that the figure itself may be */
    LIMIT_KIND_COUNT,
};

/* A zeroed one has no limit set. */
struct gate {
    struct limit {
        bool is_set;
        double value;
    } limits[LIMIT_KIND_COUNT][GATED_METRICS];
};

extern const char *const limit_names[LIMIT_KIND_COUNT];
/* As results spell them: `peak_bytes`. */
extern const char *const metric_keys[GATED_METRICS];

/* Takes `peak` and `peak_bytes`. Returns -1 for anything else. */
int gate_metric(const char *name);

/* With a `metric` of -1: every metric for a threshold, those in bytes for a floor, and the peak for a budget.
 */
bool gate_set(struct gate *gate, enum limit_kind kind, int metric, const char *text, GError **error);

/* Takes from `fallback` what `gate` does not set. */
void gate_inherit(struct gate *gate, const struct gate *fallback);
struct gate gate_defaults(void);
