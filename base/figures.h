/* Numbers in the form that people read, the same in every report and in every locale. */
#pragma once

#include <stdint.h>

#include "base/metric.h"

/* Returned by value, so that `display_bytes(n).text` can be an argument of printf. */
struct figure {
    char text[40];
};

struct figure display_count(uint64_t count);                  /* 1,234,567 */
struct figure display_bytes(uint64_t bytes);                  /* 1.2 MiB */
struct figure display_duration(uint64_t nanoseconds);         /* 2.50 s */
struct figure display_percent(uint64_t part, uint64_t whole); /* 100.0% only for all, 0.0% only for none */
struct figure display_value(enum metric metric, uint64_t value);
