/* Starts a command under the preload, in a new run that has a collector. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "common/run.h"

struct recording_request {
    char **command;
    char **environment;    /* its MEMTRACK_* variables are the settings */
    const char *directory; /* or NULL */
    /* Runs in the child just before the exec. May be NULL. */
    void (*prepare_child)(void *context);
    void *context;
    enum census_state census;
};

struct recording {
    pid_t command, collector; /* both are children of this process; `collector` is 0 without one */
    char run_folder[PATH_MAX];
    struct run_control *control; /* only if it takes censuses; the caller unmaps it, even after a failure */
};

/* A shell's statuses for a command that it cannot run, as the codes of errors. */
enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

bool recording_check_settings(char **environment, GError **error);

/* Refuses a program that LD_PRELOAD cannot reach, and a setting with a bad value. */
bool recording_start(const struct recording_request *request, struct recording *out, GError **error);
