/*
 * A process in a container, or of another user, can open neither the library nor the profile. So the run is
 * recorded in a temporary folder of its own, by a collector that has joined its namespaces and become its
 * user, and is copied into the profile at the end.
 */
#pragma once

#include "runner/attach/target.h"

#define STAGED_LIBRARY "libmemtrack.so"

/* Joins the target. Only a child that it forks afterwards is in the pid namespace. It must have one thread.
 */
bool staging_enter(const struct attach_target *target, GError **error);
/* Once inside: makes the folder, with a copy of the library. */
char *staging_create(int library, GError **error);

/* From outside. It takes only regular files, since the target's user can put anything there. */
bool staging_copy_out(int staged_run, uid_t owner, const char *run_folder, GError **error);
