/* What `--version` prints. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "common/run.h"

#define MEMTRACK_VERSION "0.1.0"

enum { RESULTS_FORMAT_VERSION = 1 };

static inline void print_version(void) {
    printf("%s " MEMTRACK_VERSION "\nprofile format %d\nresults format %d\n", g_get_prgname(),
           PROFILE_FORMAT_VERSION, RESULTS_FORMAT_VERSION);
}
