/* What the text and the page say about resident memory. The caller frees each string. */
#pragma once

#include "symbolizer/report/formats.h"

const char *resident_part_key(enum resident_part part);
const char *resident_part_title(enum resident_part part);

/* The metric that a report for people begins with. `*reason` becomes NULL unless that is not the one asked
 * for. */
enum metric leading_metric(const struct result *result, const struct report_options *options, char **reason);

/* What would help, where much is resident that no block uses; or NULL. */
char *resident_advice(const struct result *result);

/* Whether the run idles at its end with far more in RAM than is live, which the highest sample may not show.
 */
bool resident_outlasts_blocks(const struct result *result);

/* A site's bytes in RAM. */
uint64_t resident_at(const struct result *result, const struct frame *frame);
