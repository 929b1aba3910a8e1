/* The scanner's side of the holders that common/scan.h describes. `desk` is an address in the process. */
#pragma once

#include "base/capture.h"

/* Gets each holder to build its graph and hold it. What cannot be had becomes a note. */
void holders_gather(struct capture *capture, uint64_t desk, uint32_t turn);

/* Copies the graphs, from a process that is stopped. Appends their ranges, as struct page_run, to `ranges`.
 */
bool holders_read(struct capture *capture, uint64_t desk, uint32_t turn, GArray *ranges);
