#include "base/metric.h"

const char *metric_name(enum metric metric) {
    static const char *const names[METRIC_COUNT] = {"peak",      "leaked",   "allocated", "allocations",
                                                    "temporary", "resident", "lost"};
    return names[metric];
}

bool metric_is_bytes(enum metric metric) {
    return metric != METRIC_ALLOCATIONS && metric != METRIC_TEMPORARY;
}

const char *metric_title(enum metric metric) {
    static const char *const titles[METRIC_COUNT] = {
        [METRIC_PEAK] = "Peak memory",
        [METRIC_LEAKED] = "Leaked memory",
        [METRIC_ALLOCATED] = "Allocated memory",
        [METRIC_ALLOCATIONS] = "Allocations",
        [METRIC_TEMPORARY] = "Temporary allocations",
        [METRIC_RESIDENT] = "Resident memory",
        [METRIC_LOST] = "Lost memory",
    };
    return titles[metric];
}
