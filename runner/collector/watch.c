#include "runner/collector/watch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/processes.h"
#include "base/wide_keys.h"
#include "common/files.h"
#include "common/ring_file.h"

struct watched {
    struct process_identity identity;
    uint32_t proc_id; /* its name in /proc; or 0 */
    uint32_t own_pid; /* its pid in the collector's namespace */
    int pidfd;        /* unlike kill, it tells a zombie from a running process; negative without one */
    bool is_leaving;
    uint64_t rss;
};

struct watch {
    GHashTable *by_pid;
    uint32_t pid_namespace;
    bool proc_is_own;
    void (*emit)(struct metadata *metadata, void *context);
    void *context;
};

static void watched_free(void *data) {
    struct watched *watched = data;
    if (watched->pidfd >= 0) close(watched->pidfd);
    g_free(watched);
}

struct watch *watch_new(void (*emit)(struct metadata *metadata, void *context), void *context) {
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){g_hash_table_new_full(wide_key_hash, NULL, NULL, watched_free),
                            pid_namespace_id(), proc_is_own(), emit, context};
    return watch;
}

void watch_free(struct watch *watch) {
    g_hash_table_unref(watch->by_pid);
    g_free(watch);
}

static void *key_of(uint32_t pid, uint32_t pid_namespace) {
    return (void *)((uint64_t)pid_namespace << 32 | pid);
}

static bool has_ended(const struct watched *watched) {
    if (watched->pidfd < 0) return kill((pid_t)watched->own_pid, 0) && errno == ESRCH;
    return poll(&(struct pollfd){.fd = watched->pidfd, .events = POLLIN}, 1, 0) > 0;
}

bool watch_add(struct watch *watch, struct process_identity identity) {
    void *key = key_of(identity.pid, identity.pid_namespace);
    struct watched *watched = g_hash_table_lookup(watch->by_pid, key);
    if (watched && identity.id <= watched->identity.id) return true;

    bool is_near = identity.pid_namespace == watch->pid_namespace;
    uint32_t proc_id = is_near && watch->proc_is_own ? identity.pid
                       : identity.pid_namespace      ? proc_find(identity.pid, identity.pid_namespace)
                                                     : 0;
    uint32_t own_pid = is_near ? identity.pid : watch->proc_is_own ? proc_id : 0;
    if (!own_pid) return false;
    watched = g_new(struct watched, 1);
    *watched =
        (struct watched){identity, proc_id, own_pid, (int)SYS_CALL(SYS_pidfd_open, own_pid, 0), false, 0};
    g_hash_table_insert(watch->by_pid, key, watched);
    return true;
}

void watch_mark_leaving(struct watch *watch, uint32_t pid, uint32_t pid_namespace) {
    struct watched *watched = g_hash_table_lookup(watch->by_pid, key_of(pid, pid_namespace));
    if (watched) watched->is_leaving = true;
}

static void sample(struct watch *watch, struct watched *watched) {
    char path[32], sizes[128];
    g_snprintf(path, sizeof path, "/proc/%u/statm", watched->proc_id);
    const char *resident = file_read_text(path, sizes, sizeof sizes) ? strchr(sizes, ' ') : NULL;
    uint64_t bytes = resident ? g_ascii_strtoull(resident, NULL, 10) * (uint64_t)getpagesize() : 0;
    if (!bytes || bytes == watched->rss) return;
    watched->rss = bytes;
    watch->emit(&(struct metadata){.kind = METADATA_RSS, .process = watched->identity.id, .rss = {bytes}},
                watch->context);
}

bool watch_poll(struct watch *watch, bool sample_rss) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, watch->by_pid);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct watched *watched = value;
        if (watched->is_leaving || has_ended(watched)) {
            watch->emit(&(struct metadata){.kind = METADATA_GONE,
                                           .child = {.pid = watched->identity.pid,
                                                     .pid_namespace = watched->identity.pid_namespace}},
                        watch->context);
            g_hash_table_iter_remove(&each);
        } else if (sample_rss && watched->identity.id && watched->proc_id) {
            sample(watch, watched);
        }
    }
    return g_hash_table_size(watch->by_pid) > 0;
}
