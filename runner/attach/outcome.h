/* How a process of an attachment tells its parent, over a socket of packets, of a run's folder or of an
 * error. */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdbool.h>

void outcome_tell_folder(int socket, const char *folder);
void outcome_tell_error(int socket, const char *message);

/* Waits for either. `if_silent` is the error when the other end has gone. */
bool outcome_hear(int socket, const char *if_silent, char folder[PATH_MAX], GError **error);
