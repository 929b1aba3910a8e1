/* The page's data about time and about who ran: the history, the processes and the threads. */
#pragma once

#include <jansson.h>

#include "symbolizer/report/html_digest.h"

/* Sets the keys `history`, `threads`, `processes` and `unlistedProcesses`. */
void html_add_timeline(json_t *root, const struct result *result, const struct digest *digest);
