/* Merges the events of all threads and processes into one order of time, with each fork and each end. */
#pragma once

#include "symbolizer/unwind/batches.h"

struct replay_listener {
    void (*events)(void *context, const struct profile_thread *thread, const struct decoded_event *events,
                   size_t count);
    void (*forked)(void *context, const struct profile_process *child);
    /* Comes after the process's last event. */
    void (*ended)(void *context, const struct profile_process *process);
    void *context;
    void (*progress)(const char *stage, double fraction); /* may be NULL */
};

struct replay_summary {
    uint64_t last_ticks;
    uint64_t damaged_chunks, lost_events;
    bool too_many_streams;
};

/* Stops at `until`. Adds stand-ins to the profile for processes and threads whose metadata is lost. */
struct replay_summary replay(struct profile *profile, struct batches *batches, uint64_t until,
                             const struct replay_listener *listener);
