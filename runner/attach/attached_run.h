/* A new run with its collector, in a place where the target can record into it. */
#pragma once

#include "common/run.h"
#include "runner/attach/target.h"

struct attached_run {
    char folder[PATH_MAX];  /* where it ends up */
    struct run live;        /* as this process sees it while it records */
    char inner[PATH_MAX];   /* the same folder, as the target sees it */
    char library[PATH_MAX]; /* likewise */
    int live_fd;
    int collector; /* a socket, which is readable once the collector has finished */
    bool is_staged;
    uid_t owner;
};

/* The process must have one thread. */
bool attached_run_start(const struct attach_target *target, const struct settings *settings,
                        struct attached_run *out, GError **error);
/* Has the collector finish. The run is then in `folder`, or with `keeps` false it is removed. */
bool attached_run_finish(struct attached_run *run, bool keeps, GError **error);
