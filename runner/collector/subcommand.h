/*
 * Runs `memtrack COMMAND . [ARGUMENT]...` on the run's folder, which is the working directory. The process
 * has no environment, and is killed when the thread that started it ends.
 */
#pragma once

#include <sys/types.h>

/* `arguments` ends in NULL, or is NULL. Returns 0 if it cannot be started; otherwise the caller reaps it. */
pid_t subcommand_start(const char *command, char **arguments);
