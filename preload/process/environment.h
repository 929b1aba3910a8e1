/* What descendants need in their environment to join the run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Adds MEMTRACK_RUN to `environ`, and gives this library its absolute path in LD_PRELOAD. */
void environment_publish(void);

bool environment_preloads_library(char *const *environment);

/* How many entries `environment_with_run` needs, or 0 if the environment is fine as it is. */
size_t environment_room_for_run(char *const *environment);
/* For a child whose environment was rebuilt with LD_PRELOAD but without the run. */
char *const *environment_with_run(char *const *environment, char **room);
