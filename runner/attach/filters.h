/* Whether another process's seccomp filters would let the library load and record. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Each is a GArray of struct sock_filter. The thread must be stopped. NULL if the kernel will not show them.
 */
GPtrArray *filters_read(pid_t tid);

/* What stands in the way, to follow "because"; or NULL. */
char *filters_explain(const GPtrArray *filters);
