/* Points a command's environment at memtrack's library and helpers, in the build folder or the prefix. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/libc.h"

char *own_files_library(GError **error);

/* Puts the library for that C library first in LD_PRELOAD, so that it sees the calls that go on to another
 * allocator. */
bool own_files_add_library(char ***environment, enum libc_kind libc, GError **error);

/* Puts the helpers last in PYTHONPATH and NODE_PATH, so that a module of the user's own wins. */
void own_files_add_helpers(char ***environment);
