#include "base/descriptors.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/libc.h"

void descriptors_close_from(int lowest) {
    if (!syscall(SYS_close_range, lowest, ~0U, 0)) return;

    /* Before Linux 5.9. The limit can be a billion, so trying every number is the last resort. */
    DIR *listing = opendir("/proc/self/fd");
    if (!listing) {
        for (long fd = lowest, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++) close((int)fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd >= lowest && fd != dirfd(listing)) close(fd);
    }
    closedir(listing);
}
