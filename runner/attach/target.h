/* Looks at a running process, to see whether and how the library can be loaded into it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "common/attachment.h"

struct attach_target {
    uint32_t pid;
    uid_t uid;
    gid_t gid;
    bool has_library;    /* from an earlier attach */
    bool has_own_malloc; /* whose locks any running thread may hold */
    bool is_apart;       /* as another user or in a container, so it cannot open this process's files */
};

/* Fills in the request's functions. An error names the cause and the remedy, and follows "because". */
bool target_examine(uint32_t pid, struct attach_target *out, struct attach_request *request, GError **error);

/* The same sentence for an error of runner/scan/tracee.h. */
bool target_fail_to_trace(uint32_t pid, int problem, GError **error);

/* `name` is that of a link in /proc/PID. */
bool target_differs_in(uint32_t pid, const char *name);
