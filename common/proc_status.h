/* Numbers from /proc/<id>/status, for a process or a thread. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `id` is a name in /proc. `field` is without its colon. Of several numbers on the line, it takes the last.
 */
bool proc_status_number(const char *id, const char *field, uint64_t *out);
