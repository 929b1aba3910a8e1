#include "base/gated_figures.h"
#include <stddef.h>

const struct figure_description gated_figures[FIGURE_COUNT] = {
    [FIGURE_PEAK] = {"peak", "peak_bytes", "Peak memory", METRIC_PEAK, "64 KiB", NULL},
    [FIGURE_LEAKED] = {"leaked", "leaked_bytes", "Leaked memory", METRIC_LEAKED, "64 KiB", NULL},
    [FIGURE_ALLOCATED] = {"allocated", "allocated_bytes", "Allocated memory", METRIC_ALLOCATED, "64 KiB",
                          NULL},
    [FIGURE_ALLOCATIONS] = {"allocations", "allocations", "Allocations", METRIC_ALLOCATIONS, "100", NULL},
    [FIGURE_OBJECTS] = {"objects", "object_bytes", "Live objects", METRIC_PEAK, "8 KiB", "object_stacks"},
    [FIGURE_RESIDENT] = {"resident", "resident_bytes", "Resident memory", METRIC_RESIDENT, "8 MiB",
                         "resident_stacks"},
    [FIGURE_LOST] = {"lost", "lost_bytes", "Lost memory", METRIC_LOST, "1 KiB", "lost_stacks"},
};
