/* What `--version` prints. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "common/run.h"

/* The Makefile reads this line, for the packages and the man pages. */
#define MEMTRACK_VERSION "0.2.0"

/* Keys may be added to these JSON formats. A number changes when a key goes or changes its meaning. */
enum { RESULTS_FORMAT_VERSION = 1, SUMMARY_FORMAT_VERSION = 1, COMPARISON_FORMAT_VERSION = 1 };

static inline void print_version(void) {
    printf("%s " MEMTRACK_VERSION
           "\nprofile format %d\nresults format %d\nsummary format %d\ncomparison format %d\n",
           g_get_prgname(), PROFILE_FORMAT_VERSION, RESULTS_FORMAT_VERSION, SUMMARY_FORMAT_VERSION,
           COMPARISON_FORMAT_VERSION);
}
