/* Takes glances at a run on a thread of its own, so that a long run never holds up the keyboard. */
#pragma once

#include "runner/live/rates.h"

struct feed {
    struct live_view *view;
    GThread *thread;
    GCond changed;
    GMutex lock; /* for all the rest */
    uint32_t pid;
    char *thread_name;
    bool is_over;
    guint filter_serial, serial; /* the latter counts each new glance or problem */
    struct rates rates;
    struct glance *glance; /* the newest, or NULL */
    char *problem;         /* why the last try failed, or NULL */
};

void feed_start(struct feed *feed, struct live_view *view, uint32_t pid, const char *thread);
/* The caller holds the lock. */
void feed_filter(struct feed *feed, uint32_t pid, const char *thread);
void feed_stop(struct feed *feed);
