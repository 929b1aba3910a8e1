#include "base/processes.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/proc_status.h"
#include "common/ring_file.h"

bool proc_is_own(void) {
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    return self && strtol(self, NULL, 10) == getpid();
}

uint32_t proc_find(uint32_t pid, uint32_t pid_namespace) {
    if ((!pid_namespace || pid_namespace == pid_namespace_id()) && proc_is_own()) return pid;
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        g_autofree char *path = g_strdup_printf("/proc/%s/ns/pid", name);
        struct stat status;
        uint64_t inner;
        if (g_ascii_isdigit(*name) && !stat(path, &status) && (uint32_t)status.st_ino == pid_namespace &&
            proc_status_number(name, "NSpid", &inner) && inner == pid)
            return (uint32_t)strtoul(name, NULL, 10);
    }
    return 0;
}
