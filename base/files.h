/* Opens files that anyone may have put there, and replaces files whole. Failures set errno. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Opens a regular file for reading, never blocking on anything else. Returns -1 on failure. */
int open_regular(const char *path, uint64_t *size);

/*
 * Creates or replaces `path` with what `write` puts into `fd`, if that returns true. The new file has no name
 * until it is whole, so a kill leaves nothing. On a file system without O_TMPFILE it leaves a `.partial-*`.
 */
bool file_replace(const char *path, mode_t mode, bool (*write)(int fd, const void *context),
                  const void *context);

/* The same with given bytes, for the owner alone. Fails short of RLIMIT_FSIZE, and so raises no SIGXFSZ. */
bool file_replace_with(const char *path, const void *data, size_t size);

/* So that what root adds to a profile can be read by the user who recorded it. */
void file_give_to_folders_owner(const char *path);

void file_remove(const char *path);
/* With all that is in it. It follows no link, and enters no other file system. */
void folder_remove(const char *path);

/* For a process that is about to exit: from its return on, a thread that would replace or remove a file
 * waits. */
void files_freeze(void);

bool write_all(int fd, const void *data, size_t size);
