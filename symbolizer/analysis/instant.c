#include "symbolizer/analysis/instant.h"

#include "common/units.h"

bool instant_parse(const char *text, struct instant *out) {
    struct instant instant = {INSTANT_BEFORE_END, 0};
    if (strcmp(text, "end") != 0) {
        if (*text != '-') instant.kind = INSTANT_AFTER_START;
        if (!parse_duration(text + (*text == '-'), &instant.ns)) return false;
    }
    *out = instant;
    return true;
}

static uint64_t highest_rss(const struct profile_process *process) {
    uint64_t most = 0;
    for (guint i = 0; i < process->rss->len; i++)
        most = MAX(most, g_array_index(process->rss, struct rss_sample, i).bytes);
    return most;
}

static uint64_t end_ticks(const struct profile *profile, uint32_t pid) {
    const struct profile_process *program = NULL;
    uint64_t most = 0;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        if ((pid && process->pid != pid) || process->end == END_EXEC) continue;
        uint64_t rss = highest_rss(process);
        if (program && rss <= most) continue;
        program = process;
        most = rss;
    }
    if (program && program->exit_began_at) return program->exit_began_at;
    bool has_ended = program && program->end != END_UNSEEN && program->end != END_RUNNING;
    /* At its end a process has nothing any more. */
    return has_ended ? program->ended_at - 1 : UINT64_MAX;
}

uint64_t instant_ns_before_end(uint64_t ns, const struct profile *profile, uint32_t pid) {
    uint64_t end = MIN(end_ticks(profile, pid), profile->index.cut_ticks),
             origin = profile->control.origin.ns;
    uint64_t end_ns = timebase_ns(&profile->timebase, end == UINT64_MAX ? profile->last_metadata_ticks : end);
    return end_ns > origin + ns ? end_ns - origin - ns : 0;
}

uint64_t instant_ticks(struct instant instant, const struct profile *profile, uint32_t pid) {
    if (instant.kind == INSTANT_BEFORE_END && !instant.ns) return end_ticks(profile, pid);
    uint64_t ns =
        instant.kind == INSTANT_AFTER_START ? instant.ns : instant_ns_before_end(instant.ns, profile, pid);
    return timebase_ticks(&profile->timebase, profile->control.origin.ns + ns);
}
