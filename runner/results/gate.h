/* The limits that a benchmark is held to, for each metric. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/gated_figures.h"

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
    } limits[LIMIT_KIND_COUNT][FIGURE_COUNT];
};

extern const char *const limit_names[LIMIT_KIND_COUNT];

/* Takes `peak` and `peak_bytes`. Returns -1 for anything else. */
int gate_figure(const char *name);

/* With a `figure` of -1: every figure for a threshold, those in bytes for a floor, and the peak for a budget.
 * None of those is `resident`.
 */
bool gate_set(struct gate *gate, enum limit_kind kind, int figure, const char *text, GError **error);

/* Takes from `fallback` what `gate` does not set. */
void gate_inherit(struct gate *gate, const struct gate *fallback);
struct gate gate_defaults(void);
