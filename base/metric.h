/* What is measured of each call path. */
#pragma once

#include <stdbool.h>

enum metric {
    METRIC_PEAK,
    METRIC_LEAKED,
    METRIC_ALLOCATED,
    METRIC_ALLOCATIONS,
    METRIC_TEMPORARY,
    METRIC_RESIDENT,
    METRIC_LOST,
    METRIC_COUNT
};

/* As the command line spells it. */
const char *metric_name(enum metric metric);

bool metric_is_bytes(enum metric metric);

/* A heading, such as "Leaked memory". */
const char *metric_title(enum metric metric);
