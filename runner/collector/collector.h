/*
 * The collector drains and folds a run's rings on another core, samples resident memory, records when
 * processes end, and harvests modules. It ends with the run's last process or its attachment, and then
 * removes the ring files. The run does not depend on it: if it is killed or stopped, threads drain their own
 * rings.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * It also waits for `awaited_pid`, unless that is 0: a command that may not have joined the run yet. It ends
 * the process itself if one of its threads cannot finish in time.
 */
bool collect(const char *run_folder, uint32_t awaited_pid, GError **error);
