/*
 * The runner's side of the protocol that CodSpeed's plugins speak over two FIFOs. Their paths are fixed, so
 * one server runs on a machine at a time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* One Start and Stop, with the name and the pid that came after them. Times are CLOCK_MONOTONIC nanoseconds.
 */
struct codspeed_turn {
    char *name;
    uint32_t pid;
    uint64_t start_ns, stop_ns;
};

struct codspeed;

/* Waits for another `memtrack bench`, and refuses if some other program has the FIFOs. */
struct codspeed *codspeed_new(GError **error);
void codspeed_free(struct codspeed *server);

/* Whether a command has pytest-codspeed's flag. */
bool codspeed_is_asked_for(char **command);
/* Whether a command is likely to be a CodSpeed suite. */
bool codspeed_detect(char **command, const char *directory);
char **codspeed_environment(char **environment, const char *scratch_folder);

/* Call `codspeed_serve` when this is readable. */
int codspeed_fd(const struct codspeed *server);
void codspeed_serve(struct codspeed *server);

/* A new reference to the turns that have their names. Fails unless each Start had its own Stop. */
GArray *codspeed_turns(struct codspeed *server, GError **error);
