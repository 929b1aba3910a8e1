/* What descendants need in their environment to join the run. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define PRELOAD_SEPARATORS ": "
#define PRELOAD_ENTRY "LD_PRELOAD="

size_t environment_count(char *const *environment);

/* Adds MEMTRACK_RUN to `environ`, and gives this library its absolute path in LD_PRELOAD. */
void environment_publish(void);

/*
 * An attachment ends while the programs go on, so its variables stay out of `environ`. They are kept here,
 * and added at each exec. `variables` is as in a struct attach_request. Returns them as an environment.
 */
char **environment_keep(const char *variables);
/* The same for a program that has got them at its exec. */
void environment_withdraw(void);

/* Adds the variable that passes on seccomp filters. Call it before one is installed. */
void environment_make_room_for_sandbox(void);

/* Call with the run folder's present path before a program is started. */
void environment_follow_folder(const char *folder);

bool environment_preloads_library(char *const *environment);
/* The same once `environment_with_run` has been applied. */
bool environment_passes_run_on(char *const *environment);

/* How many entries `environment_with_run` needs, or 0 if the environment is fine as it is. */
size_t environment_room_for_run(char *const *environment);
/* Adds what a child's environment lacks: the run's folder, the filters, or an attachment's variables. */
char *const *environment_with_run(char *const *environment, char **room, char preload[PATH_MAX]);
