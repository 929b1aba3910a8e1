/* `memtrack top` on a terminal. */
#pragma once

#include <signal.h>

#include "runner/live/feed.h"

/* Runs until the user quits, or `*is_interrupted` is set. Fails if the terminal is not known. */
bool top_screen_run(struct feed *feed, bool by_growth, const volatile sig_atomic_t *is_interrupted);
