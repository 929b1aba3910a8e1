#include "base/progress.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

enum { QUIET_US = 300000, INTERVAL_US = 100000 };

static gint64 due = G_MAXINT64;
static const char *shown_stage;

void progress_start(void) {
    if (isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        due = g_get_monotonic_time() + QUIET_US;
}

void progress_show(const char *stage, double fraction) {
    gint64 now = g_get_monotonic_time();
    if (now < due && (!shown_stage || shown_stage == stage)) return;
    due = now + INTERVAL_US;
    shown_stage = stage;
    fprintf(stderr, fraction < 0 ? CLEAR_LINE "%s..." : CLEAR_LINE "%s: %.0f%%", stage, fraction * 100);
}

void progress_end(void) {
    if (shown_stage) fputs(CLEAR_LINE, stderr);
    shown_stage = NULL;
    due = G_MAXINT64;
}
