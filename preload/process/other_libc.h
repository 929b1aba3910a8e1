/*
 * A program fails to start if LD_PRELOAD names the library for another C library. So before an exec, this
 * library's item there is swapped for the one that suits the program, or taken out. Nothing here allocates.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/libc.h"

/* Whether a program with this C library can be given a library. `buffer` is scratch space. */
bool other_libc_has_library(enum libc_kind kind, char buffer[PATH_MAX]);

/* Whether LD_PRELOAD names a library of this process's that such a program cannot load. */
bool other_libc_needs_swap(char *const *environment, enum libc_kind kind);

/* The room for a swapped LD_PRELOAD entry. */
size_t other_libc_entry_bytes(char *const *environment);

/* Copies an environment into `room`, with LD_PRELOAD written anew into `entry`. */
char *const *other_libc_swap(char *const *environment, enum libc_kind kind, char **room, char *entry);

/* The same for `environ` itself, for good. It is for where libc starts the shell without any hook. */
void other_libc_swap_in_place(enum libc_kind kind);
