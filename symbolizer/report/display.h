/* Figures and frames in the form that people read, the same in every report and in every locale. */
#pragma once

#include "symbolizer/analysis/result.h"

/* Stands in for the stack of an allocation that has none. */
extern const struct frame no_stack_frame;

/* Returned by value, so that `display_bytes(n).text` can be an argument of printf. */
struct figure {
    char text[40];
};

struct figure display_count(uint64_t count);                  /* 1,234,567 */
struct figure display_bytes(uint64_t bytes);                  /* 1.2 MiB */
struct figure display_duration(uint64_t nanoseconds);         /* 2.50 s */
struct figure display_percent(uint64_t part, uint64_t whole); /* 100.0% only for all, 0.0% only for none */
struct figure display_value(enum metric metric, uint64_t value);

bool metric_is_bytes(enum metric metric);

/* A heading, such as "Leaked memory". */
const char *metric_title(enum metric metric);

/* The function's name, shortened if it is native. Not escaped; the caller frees it. */
char *display_name(const struct frame *frame);

/* A sentence that says the figures are estimates, or NULL if they are exact. The caller frees it. */
char *display_estimate(const struct result *result);
