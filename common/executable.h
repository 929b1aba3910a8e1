/* Whether LD_PRELOAD will reach a program that is about to be executed. Nothing here allocates. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "common/libc.h"

enum exec_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_STATIC,
    OBSTACLE_SETUID,
    OBSTACLE_MACHINE,
    OBSTACLE_ENVIRONMENT,
    OBSTACLE_NO_ACCESS,
    OBSTACLE_SECCOMP,
    OBSTACLE_LIBC,
    OBSTACLE_COUNT,
};

/* Looks at the file, or at the interpreter of a script. */
struct executable {
    enum exec_obstacle obstacle;
    enum libc_kind libc; /* unknown if there is an obstacle, or the file cannot be read */
} executable_examine(const char *path);

/* Finds a program as execvp does. `search_path` may be NULL. */
bool executable_find(const char *name, const char *search_path, char out[PATH_MAX]);

/* Completes "could not be followed, because ...". */
const char *exec_obstacle_reason(enum exec_obstacle obstacle);
