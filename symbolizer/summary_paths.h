/* Reduces a result's stacks to a few call paths that are the same in another build and another checkout. */
#pragma once

#include "symbolizer/analysis/result.h"
#include "symbolizer/symbolizer.h"

/* A census gives one figure, and any other recording the rest. */
static inline bool result_has_figure(const struct result *result, enum gated_figure figure) {
    return result->only_objects == (figure == FIGURE_OBJECTS);
}

/* `name (file)`, where the file's path does not depend on the checkout. The frame must have a file. */
char *portable_name_with_file(const struct frame *frame);

/* Holds `struct call_path`. They add up to the result's sites. */
GPtrArray *summary_paths(const struct result *result);
