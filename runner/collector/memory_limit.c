#include "runner/collector/memory_limit.h"

#include <glib.h>
#include <string.h>

/* Version 1 writes the largest number that it has for no limit. */
#define NO_LIMIT (UINT64_C(1) << 60)

static const struct version {
    const char *controller; /* in /proc/PID/cgroup */
    const char *root, *limit_file, *kills_file, *usage_file;
    const char *cached[2]; /* in memory.stat */
} versions[] = {
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.oom_control",
     "memory.usage_in_bytes",
     {"\ntotal_inactive_file ", "\ntotal_active_file "}},
    {"::",
     "/sys/fs/cgroup",
     "memory.max",
     "memory.events",
     "memory.current",
     {"\ninactive_file ", "\nactive_file "}},
};

static uint64_t number_in(const char *path, const char *after) {
    g_autofree char *text = NULL;
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, after) : NULL;
    return at ? g_ascii_strtoull(at + strlen(after), NULL, 10) : 0;
}

static uint64_t used_in(const char *folder, const struct version *version) {
    g_autofree char *usage = g_build_filename(folder, version->usage_file, NULL);
    g_autofree char *statistics = g_build_filename(folder, "memory.stat", NULL);
    uint64_t used = number_in(usage, "");
    for (size_t i = 0; i < G_N_ELEMENTS(version->cached); i++) {
        uint64_t cached = number_in(statistics, version->cached[i]);
        used -= MIN(cached, used);
    }
    return used;
}

/* A container often sees its own group as the root, and so has none of the folders below that. */
static void read_groups(struct memory_limit *limit, const struct version *version, const char *group) {
    g_autofree char *folder = g_strconcat(version->root, group, NULL);
    for (; strlen(folder) >= strlen(version->root); *strrchr(folder, '/') = '\0') {
        g_autofree char *limit_path = g_build_filename(folder, version->limit_file, NULL);
        g_autofree char *kills_path = g_build_filename(folder, version->kills_file, NULL);
        uint64_t bytes = number_in(limit_path, "");
        if (bytes && bytes < (limit->bytes ? limit->bytes : NO_LIMIT)) limit->bytes = bytes;
        uint64_t used = bytes && bytes < NO_LIMIT ? used_in(folder, version) : 0;
        if (bytes) limit->left = MIN(limit->left, bytes - MIN(used, bytes));
        if (!limit->kills_path && g_file_test(kills_path, G_FILE_TEST_EXISTS))
            limit->kills_path = g_steal_pointer(&kills_path);
    }
}

void memory_limit_init(struct memory_limit *limit, uint32_t proc_id) {
    *limit = (struct memory_limit){.left = NO_LIMIT};
    g_autofree char *path = g_strdup_printf("/proc/%u/cgroup", proc_id), *groups = NULL;
    g_file_get_contents(path, &groups, NULL, NULL);
    for (size_t i = 0; groups && !limit->kills_path && i < G_N_ELEMENTS(versions); i++) {
        const char *line = strstr(groups, versions[i].controller);
        if (!line) continue;
        line += strlen(versions[i].controller);
        g_autofree char *group = g_strndup(line, strcspn(line, "\n"));
        read_groups(limit, &versions[i], group);
    }
    if (!limit->kills_path) limit->kills_path = g_strdup("/proc/vmstat");
    memory_limit_has_killed(limit);
}

void memory_limit_deinit(struct memory_limit *limit) { g_free(limit->kills_path); }

bool memory_limit_has_killed(struct memory_limit *limit) {
    uint64_t before = limit->kills;
    limit->kills = number_in(limit->kills_path, "\noom_kill ");
    return limit->kills > before;
}

uint64_t memory_left(uint32_t proc_id) {
    struct memory_limit limit;
    memory_limit_init(&limit, proc_id);
    memory_limit_deinit(&limit);
    uint64_t available = number_in("/proc/meminfo", "MemAvailable:") << 10;
    return available ? MIN(limit.left, available) : limit.left;
}
