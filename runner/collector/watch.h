/* The processes of a run that the collector can see: whether they still run, and their resident memory. */
#pragma once

#include <glib.h>

#include "common/notes.h"

struct watch;

/* `emit` gets an RSS note when a process's has changed, and a note when a process has gone. */
struct watch *watch_new(void (*emit)(struct note *note, void *context), void *context);
void watch_free(struct watch *watch);

/* `process` is the pid's newest image, or 0 if it has none yet. */
void watch_add(struct watch *watch, uint32_t pid, uint32_t process);

/* Returns whether any is still running. */
bool watch_poll(struct watch *watch, bool sample_rss);
