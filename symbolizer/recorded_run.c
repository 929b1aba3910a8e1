#include "symbolizer/recorded_run.h"

#include "base/error.h"
#include "symbolizer/profile/harvest.h"
#include "symbolizer/profile/open.h"
#include "symbolizer/symbolize.h"

static struct recorded_run *run_of(const char *folder, struct profile *profile) {
    if (!profile) return NULL;
    struct recorded_run *run = g_new(struct recorded_run, 1);
    *run = (struct recorded_run){profile, module_store_new(folder, NULL)};
    return run;
}

struct recorded_run *recorded_run_open(const char *folder, const char *run_folder, GError **error) {
    return run_of(folder, profile_open(run_folder, error));
}

struct recorded_run *recorded_run_open_newest(const char *folder, GPtrArray *warnings, GError **error) {
    struct recorded_run *run =
        run_of(folder, symbolize_open(&(struct symbolize_request){.folder = folder}, warnings, error));
    if (run) profile_harvest(run->profile, run->store);
    return run;
}

void recorded_run_free(struct recorded_run *run) {
    module_store_free(run->store);
    profile_free(run->profile);
    g_free(run);
}

static bool process_loaded(const struct profile_process *process, const char *text) {
    for (guint i = 0; i < process->placements.ranges->len; i++) {
        const GArray *range = process->placements.ranges->pdata[i];
        for (guint j = 0; j < range->len; j++) {
            const char *path = g_array_index(range, struct placement, j).path;
            if (path && strstr(path, text)) return true;
        }
    }
    return false;
}

bool recorded_run_loaded(const struct recorded_run *run, const char *text) {
    for (guint i = 0; i < run->profile->processes->len; i++)
        if (process_loaded(run->profile->processes->pdata[i], text)) return true;
    return false;
}

const char *recorded_run_missed_program(const struct recorded_run *run, enum exec_obstacle *obstacle) {
    const struct profile *profile = run->profile;
    if (!profile->unfollowed->len) return NULL;
    for (guint i = 1; i < profile->processes->len; i++)
        if (!((const struct profile_process *)profile->processes->pdata[i])->forked_from) return NULL;
    const struct unfollowed *program = &g_array_index(profile->unfollowed, struct unfollowed, 0);
    *obstacle = program->obstacle;
    return program->path;
}

bool recorded_run_set_regions(struct recorded_run *run, const GArray *turns, GError **error) {
    struct profile *profile = run->profile;
    g_array_set_size(profile->regions, 0);
    for (guint i = 0; i < turns->len; i++) {
        const struct region_turn *turn = &g_array_index(turns, struct region_turn, i);
        struct profile_region region = {turn->name, NULL, timebase_ticks(&profile->timebase, turn->start_ns),
                                        timebase_ticks(&profile->timebase, turn->stop_ns)};
        for (guint p = 0; p < profile->processes->len; p++) {
            struct profile_process *process = profile->processes->pdata[p];
            if (process->pid == turn->pid && (!region.process || process->started_at <= region.begin))
                region.process = process;
        }
        if (!region.process)
            return fail(error,
                        "%s ran in a process that could not be recorded, such as a statically linked one",
                        turn->name);
        g_array_append_val(profile->regions, region);
    }
    return true;
}

GPtrArray *recorded_run_region_names(const struct recorded_run *run) {
    return profile_region_names(run->profile);
}
