/*
 * Where the run's folder is now. It can be renamed or removed while the program runs, another run can take
 * its name, and the program can put it out of its own reach with chroot or a mount.
 */
#pragma once

#include "common/run.h"

enum { RUN_REMOVED = -EIDRM };

/* Gives a copy of the process's run with the folder's present path. Returns 0, RUN_REMOVED or -errno. */
int run_folder_find(struct run *out);
