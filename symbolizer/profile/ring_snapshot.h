/* Reads what is still in a run's ring files, while their writers may be at work. */
#pragma once

#include <glib.h>

#include "symbolizer/profile/chunk_place.h"

/*
 * Adds the ids of the processes that still have the ring file mapped to `running`. One that cannot be seen
 * from here, as in another container, counts while the run `is_collected`: a collector ends with the last
 * process.
 */
void ring_file_find_running(const char *path, bool is_collected, GHashTable *running);

/* Appends a `struct chunk` for each segment in use. Returns false if the file is damaged or cut short. */
bool ring_file_snapshot(const char *path, uint32_t number, GArray *chunks);
