/* How much memory a scan may use, in the process and in the scanner, without bringing the process to a limit.
 */
#pragma once

#include <stdint.h>

/* Half of what the machine and the process's cgroups have left. The process and the scanner each get that. */
uint64_t room_beside(uint32_t proc_id);
/* What the process's own limits on its addresses and its data leave it. */
uint64_t room_within(uint32_t proc_id);
