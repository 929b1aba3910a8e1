#include "runner/collector/watch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/processes.h"
#include "base/wide_keys.h"
#include "common/files.h"
#include "common/ring_file.h"
#include "runner/collector/memory_limit.h"

/* The headers of Linux before 5.3 lack it. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* A kill is counted before its process is gone, which takes seconds if that was large. */
enum { KILLS_READ_MS = 1000, DYING_MS = 10000 };

struct watched {
    struct process_identity identity;
    uint32_t proc_id; /* its name in /proc; or 0 */
    uint32_t own_pid; /* its pid in the collector's namespace */
    int pidfd;        /* unlike kill, it tells a zombie from a running process; negative without one */
    bool is_leaving;
    uint64_t rss;
    struct sampled_process *pages; /* or NULL */
    struct memory_limit limit;     /* zeroed until its first sample */
    uint64_t kills_read_ns, kill_seen_ns;
};

struct watch {
    GHashTable *by_pid;
    uint32_t pid_namespace;
    bool proc_is_own;
    struct page_sampler *sampler;
    void (*emit)(struct metadata *metadata, void *context);
    void *context;
};

static void watched_free(void *data) {
    struct watched *watched = data;
    if (watched->pidfd >= 0) close(watched->pidfd);
    if (watched->pages) page_sampler_remove(watched->pages);
    memory_limit_deinit(&watched->limit);
    g_free(watched);
}

struct watch *watch_new(struct page_sampler *sampler, void (*emit)(struct metadata *metadata, void *context),
                        void *context) {
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){g_hash_table_new_full(wide_key_hash, NULL, NULL, watched_free),
                            pid_namespace_id(),
                            proc_is_own(),
                            sampler,
                            emit,
                            context};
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
    *watched = (struct watched){.identity = identity,
                                .proc_id = proc_id,
                                .own_pid = own_pid,
                                .pidfd = (int)SYS_CALL(SYS_pidfd_open, own_pid, 0)};
    g_hash_table_insert(watch->by_pid, key, watched);
    if (identity.id && proc_id) watched->pages = page_sampler_add(watch->sampler, identity.id, proc_id);
    return true;
}

void watch_mark_leaving(struct watch *watch, uint32_t pid, uint32_t pid_namespace) {
    struct watched *watched = g_hash_table_lookup(watch->by_pid, key_of(pid, pid_namespace));
    if (watched) watched->is_leaving = true;
}

static void emit_limit(struct watch *watch, const struct watched *watched, bool has_killed) {
    watch->emit(&(struct metadata){.kind = METADATA_MEMORY_LIMIT,
                                   .process = watched->identity.id,
                                   .limit = {watched->limit.bytes, has_killed}},
                watch->context);
}

/* The limit is recorded at once, since a kill can take the collector too. */
static void follow_limit(struct watch *watch, struct watched *watched, bool is_gone) {
    uint64_t now = clock_ticks(false);
    if (!watched->limit.kills_path) {
        if (is_gone) return;
        memory_limit_init(&watched->limit, watched->proc_id);
        if (watched->limit.bytes) emit_limit(watch, watched, false);
    } else if (is_gone || now - watched->kills_read_ns > (uint64_t)KILLS_READ_MS * NS_PER_MS) {
        if (memory_limit_has_killed(&watched->limit)) watched->kill_seen_ns = now;
    } else {
        return;
    }
    watched->kills_read_ns = now;
    if (is_gone && watched->kill_seen_ns && now - watched->kill_seen_ns < (uint64_t)DYING_MS * NS_PER_MS)
        emit_limit(watch, watched, true);
}

static void sample(struct watch *watch, struct watched *watched) {
    follow_limit(watch, watched, false);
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
            if (!watched->is_leaving) follow_limit(watch, watched, true);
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
