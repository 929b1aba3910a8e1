/* The processes of a run that the collector can see: whether they still run, and their resident memory. */
#pragma once

#include <glib.h>

#include "common/metadata.h"
#include "common/ring_file.h"
#include "runner/collector/page_sampler.h"

struct watch;

/* `emit` gets a record when a process's RSS has changed, of its memory limit, and when it has gone. */
struct watch *watch_new(struct page_sampler *sampler, void (*emit)(struct metadata *metadata, void *context),
                        void *context);
void watch_free(struct watch *watch);

/* The identity's id is that of the pid's newest image, or 0 if it has none yet. Fails if it cannot be seen.
 */
bool watch_add(struct watch *watch, struct process_identity identity);

/* For a process that has stopped recording, and only waits to exit. */
void watch_mark_leaving(struct watch *watch, uint32_t pid, uint32_t pid_namespace);

/* Returns whether any is still running. */
bool watch_poll(struct watch *watch, bool sample_rss);
