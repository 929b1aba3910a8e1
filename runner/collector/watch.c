#include "runner/collector/watch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "common/files.h"
#include "common/pool.h"

struct watched {
    uint32_t pid, process;
    int pidfd; /* unlike kill, it tells a zombie from a running process; negative without one */
    uint64_t rss;
};

struct watch {
    GHashTable *by_pid;
    uint32_t pid_namespace;
    void (*emit)(struct note *note, void *context);
    void *context;
};

static void watched_free(void *data) {
    struct watched *watched = data;
    if (watched->pidfd >= 0) close(watched->pidfd);
    g_free(watched);
}

struct watch *watch_new(void (*emit)(struct note *note, void *context), void *context) {
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){g_hash_table_new_full(NULL, NULL, NULL, watched_free), pid_namespace_id(), emit,
                            context};
    return watch;
}

void watch_free(struct watch *watch) {
    g_hash_table_unref(watch->by_pid);
    g_free(watch);
}

static bool has_ended(const struct watched *watched) {
    if (watched->pidfd < 0) return kill((pid_t)watched->pid, 0) && errno == ESRCH;
    return poll(&(struct pollfd){.fd = watched->pidfd, .events = POLLIN}, 1, 0) > 0;
}

void watch_add(struct watch *watch, uint32_t pid, uint32_t process) {
    struct watched *watched = g_hash_table_lookup(watch->by_pid, GUINT_TO_POINTER(pid));
    if (watched && process <= watched->process) return;
    watched = g_new(struct watched, 1);
    *watched = (struct watched){pid, process, (int)SYS_CALL(SYS_pidfd_open, pid, 0), 0};
    g_hash_table_insert(watch->by_pid, GUINT_TO_POINTER(pid), watched);
}

static void sample(struct watch *watch, struct watched *watched) {
    char path[32], sizes[128];
    g_snprintf(path, sizeof path, "/proc/%u/statm", watched->pid);
    const char *resident = file_read_text(path, sizes, sizeof sizes) ? strchr(sizes, ' ') : NULL;
    uint64_t bytes = resident ? g_ascii_strtoull(resident, NULL, 10) * (uint64_t)getpagesize() : 0;
    if (!bytes || bytes == watched->rss) return;
    watched->rss = bytes;
    watch->emit(&(struct note){.kind = NOTE_RSS, .process = watched->process, .rss = {bytes}},
                watch->context);
}

bool watch_poll(struct watch *watch, bool sample_rss) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, watch->by_pid);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct watched *watched = value;
        if (has_ended(watched)) {
            watch->emit(&(struct note){.kind = NOTE_GONE,
                                       .child = {.pid = watched->pid, .pid_namespace = watch->pid_namespace}},
                        watch->context);
            g_hash_table_iter_remove(&each);
        } else if (sample_rss && watched->process) {
            sample(watch, watched);
        }
    }
    return g_hash_table_size(watch->by_pid) > 0;
}
