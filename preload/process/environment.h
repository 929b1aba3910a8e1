/* What descendants need in their environment to join the run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Adds MEMTRACK_RUN to `environ`, and gives this library its absolute path in LD_PRELOAD. */
void environment_publish(void);

/* Adds the variable that passes on seccomp filters. Call it before one is installed. */
void environment_make_room_for_sandbox(void);

/* Call with the run folder's present path before a program is started. */
void environment_follow_folder(const char *folder);

bool environment_preloads_library(char *const *environment);

/* How many entries `environment_with_run` needs, or 0 if the environment is fine as it is. */
size_t environment_room_for_run(char *const *environment);
/* For a child whose environment was rebuilt with LD_PRELOAD, but lacks the run's folder or the filters. */
char *const *environment_with_run(char *const *environment, char **room);
