#include "symbolizer/analysis/out_of_memory.h"

#include "base/figures.h"

/* A group is also charged for its page tables and the like, and the last sample is a moment old. */
enum { NEAR_PERCENT = 90 };

static uint64_t last_rss(const struct profile_process *process) {
    return process->rss->len ? g_array_index(process->rss, struct rss_sample, process->rss->len - 1).bytes
                             : 0;
}

/* A kill of the whole group takes the collector too, and nothing records it. */
static bool is_victim(const struct profile_process *process) {
    if (process->end == END_UNSEEN && process->memory_limit &&
        last_rss(process) >= process->memory_limit / 100 * NEAR_PERCENT)
        return true;
    return process->end == END_KILLED && process->went_with_a_kill;
}

const struct profile_process *out_of_memory_victim(const struct profile *profile, uint32_t pid) {
    const struct profile_process *victim = NULL;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        /* The kernel picks the largest, and its relatives often go with it. */
        if ((!pid || process->pid == pid) && is_victim(process) &&
            (!victim || last_rss(process) > last_rss(victim)))
            victim = process;
    }
    return victim;
}

char *out_of_memory_describe(const struct profile_process *victim) {
    const char *how = victim->went_with_a_kill ? "an OOM kill: the kernel killed process"
                                               : "what was probably an OOM kill, of process";
    if (!victim->memory_limit)
        return g_strdup_printf("%s %u, as the machine was out of memory.", how, victim->pid);
    return g_strdup_printf("%s %u, at its cgroup's limit of %s.", how, victim->pid,
                           display_bytes(victim->memory_limit).text);
}
