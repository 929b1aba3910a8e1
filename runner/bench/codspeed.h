/*
 * The runner's side of the protocol that CodSpeed's plugins speak over two FIFOs. Their paths are fixed, so
 * one server runs on a machine at a time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/run.h"
#include "symbolizer/symbolizer.h"

struct codspeed;

/* Waits for another `memtrack bench`, and refuses if some other program has the FIFOs. */
struct codspeed *codspeed_new(GError **error);
void codspeed_free(struct codspeed *server);

/* Whether a command is likely to be a CodSpeed suite. */
bool codspeed_detect(char **command, const char *directory);
/* For a command that reported no benchmark: what a suite like it needs, as a sentence. NULL if it is no
 * suite. */
const char *codspeed_advice(char **command, const struct recorded_run *run);
char **codspeed_environment(char **environment, const char *scratch_folder);

/* Call `codspeed_serve` when this is readable. */
int codspeed_fd(const struct codspeed *server);
/* `control` may be NULL. If not, its censuses are kept to the benchmarks. */
void codspeed_serve(struct codspeed *server, struct run_control *control);

/* Adds the cause to the error of a command whose plugin was turned away. `server` may be NULL. */
void codspeed_explain_failure(const struct codspeed *server, GError **error);

/* A new reference to an array of `struct region_turn`. Fails unless each Start had its own Stop, and then a
 * name. */
GArray *codspeed_turns(struct codspeed *server, GError **error);
