/* The figures of a benchmark's result, which `memtrack compare` holds to limits. */
#pragma once

#include "base/figures.h"

enum gated_figure {
    FIGURE_PEAK,
    FIGURE_LEAKED,
    FIGURE_ALLOCATED,
    FIGURE_ALLOCATIONS,
    FIGURE_OBJECTS,
    FIGURE_RESIDENT,
    FIGURE_LOST,
    FIGURE_COUNT
};

/* The first four are measured in every recording, and share a result's `stacks`. */
enum { BASIC_FIGURES = FIGURE_ALLOCATIONS + 1 };

struct figure_description {
    const char *name, *key, *title; /* on the command line, in results, and as a heading */
    enum metric metric;             /* that it sums over the sites */
    const char *floor;              /* by default */
    const char *stacks_key;         /* NULL for a basic one */
};

extern const struct figure_description gated_figures[FIGURE_COUNT];

static inline struct figure display_figure(enum gated_figure figure, uint64_t value) {
    return display_value(gated_figures[figure].metric, value);
}
