/*
 * What `memtrack attach` puts on a thread's stack. The code in runner/scan/arch/ reads it by offset: it loads
 * the library, and passes the request to the function that `entry` names.
 */
#pragma once

#include <stdint.h>

/* Tells a program that an attached process has started it. */
#define ATTACHED_VARIABLE "MEMTRACK_ATTACHED"
#define ATTACH_ENTRY "memtrack_attach"
/* A link in the run's folder. Its target is no path, but why the process could not attach. */
#define ATTACH_REFUSAL_FILE "refused"

enum { ATTACH_PATH_BYTES = 512, ATTACH_VARIABLES_BYTES = 1984, ATTACH_VARIABLES_MAX = 16 };

struct attach_request {
    /* Functions of the process's libc. */
    uint64_t errno_location, dlopen, dlsym, dlerror, symlink;
    char entry[24];
    char library[ATTACH_PATH_BYTES], refusal_path[ATTACH_PATH_BYTES];
    /* Entries of an environment, each with its NUL, up to an empty one. The first is MEMTRACK_RUN. */
    char variables[ATTACH_VARIABLES_BYTES];
};

_Static_assert(sizeof(struct attach_request) == 3072, "the code that passes it on has this size");
