/*
 * An attachment has a process of its own, the keeper. It starts the recording, and ends it when the process
 * that started the keeper says so or dies.
 */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct keeper {
    int socket;                /* readable once the recording has ended */
    char run_folder[PATH_MAX]; /* where the run is now, which can change at the end */
    const char *run_id;        /* in the profile that is two folders above; NULL for its only one */
};

/* The MEMTRACK_* variables of `environment` are the settings. This process must have one thread. */
bool keeper_start(uint32_t pid, char **environment, struct keeper *out, GError **error);
/* Detaches, and waits until the run is complete. */
bool keeper_finish(struct keeper *keeper, GError **error);
