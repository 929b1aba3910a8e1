/*
 * Merges the events of all threads and processes into one order of time, with each fork and each end. At the
 * same time, the stream with the lower number goes first, and forks and ends go last. So the order does not
 * depend on where a replay stops. It belongs to one thread, and borrows all that it is given.
 */
#pragma once

#include "symbolizer/analysis/checkpoint.h"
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

struct replay;

struct replay *replay_new(struct roster *roster, struct batches *batches, struct replay_listener listener);
void replay_free(struct replay *replay);

/* Call first. Leaves out the chunks that hold only events from before then. */
void replay_skip_before(struct replay *replay, uint64_t ticks);
/* Passes on what is left up to and including `until`, and then pauses the batches. */
void replay_advance(struct replay *replay, uint64_t until);
const struct replay_summary *replay_summary(const struct replay *replay);

/* Saves or restores how far each stream has come. The roster must have come before. */
void replay_checkpoint(struct replay *replay, struct checkpoint *checkpoint);
/* Adds, by stream, the sequence of the first chunk that a restored replay would need. */
void replay_list_needed(const struct replay *replay, GHashTable *first_needed);
