#include "symbolizer/analysis/analyse.h"

#include <inttypes.h>

#include "base/error.h"
#include "symbolizer/analysis/blame.h"
#include "symbolizer/analysis/call_tree.h"
#include "symbolizer/analysis/caveats.h"
#include "symbolizer/analysis/heap_pages.h"
#include "symbolizer/analysis/live_memory.h"
#include "symbolizer/analysis/module_gaps.h"
#include "symbolizer/analysis/out_of_memory.h"
#include "symbolizer/analysis/queued_work.h"
#include "symbolizer/analysis/remainders.h"
#include "symbolizer/analysis/resident.h"
#include "symbolizer/analysis/resident_history.h"
#include "symbolizer/analysis/retention.h"
#include "symbolizer/analysis/rss.h"
#include "symbolizer/analysis/wrappers.h"
#include "symbolizer/unwind/code_survey.h"

static bool takes_process(const struct profile_process *process, const struct analysis_options *options) {
    return !options->pid || process->pid == options->pid;
}

static bool takes_thread(const struct profile_thread *thread, const struct analysis_options *options) {
    char tid[16];
    g_snprintf(tid, sizeof tid, "%u", thread->tid);
    return takes_process(thread->process, options) &&
           (!options->thread || !strcmp(options->thread, tid) || !strcmp(options->thread, thread->name));
}

struct scope {
    const struct analysis_options *options;
    bool *in_region; /* for the first so many processes; or NULL */
    guint process_count;
};

static bool is_in_scope(const struct profile_thread *thread, const void *context) {
    const struct scope *scope = context;
    guint index = thread->process->index;
    return takes_thread(thread, scope->options) &&
           (!scope->in_region || (index < scope->process_count && scope->in_region[index]));
}

static bool check_region(const struct profile *profile, const char *name, GError **error) {
    enum { NAMES_LISTED = 10 };
    g_autoptr(GPtrArray) names = profile_region_names(profile);
    if (!name || g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) return true;
    if (!names->len)
        return fail(error, "run %s has no regions; mark one with memtrack.h or its module for your language",
                    profile->run_id);
    bool more = names->len > NAMES_LISTED;
    g_ptr_array_set_size(names, MIN(names->len, NAMES_LISTED));
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    return fail(error, "run %s has no region \"%s\"; it has %s%s", profile->run_id, name, list,
                more ? ", ..." : "");
}

static bool check_filters(const struct profile *profile, const struct analysis_options *options,
                          GError **error) {
    if (!profile->processes->len && !profile->index.chunks->len) {
        uint32_t cause = profile->control.loss_errno;
        if (profile->warnings->len)
            return fail(error, "run %s holds no readable events. %s", profile->run_id,
                        (char *)profile->warnings->pdata[0]);
        return fail(
            error, "run %s holds no events: %s", profile->run_id,
            cause ? loss_reason(&profile->control) : "nothing was recorded, or its files are missing");
    }
    bool has_process = !options->pid, has_thread = !options->thread;
    for (guint i = 0; i < profile->processes->len; i++)
        has_process |= takes_process(profile->processes->pdata[i], options);
    for (guint i = 0; i < profile->threads->len; i++)
        has_thread |= takes_thread(profile->threads->pdata[i], options);
    if (!has_process)
        return fail(error, "run %s has no process %u; --format json lists its processes", profile->run_id,
                    options->pid);
    return has_thread ||
           fail(error, "run %s has no thread with the id or name \"%s\"", profile->run_id, options->thread);
}

/* Lists the selected processes, and all threads. Returns each process's index in the result. */
static uint32_t *list_processes(struct result *result, const struct roster *roster,
                                const struct accounts *accounts, const struct analysis_options *options) {
    uint32_t *index_of = g_new0(uint32_t, roster->processes->len + 1);
    for (guint i = 0; i < roster->processes->len; i++) {
        const struct profile_process *process = roster->processes->pdata[i];
        if (!takes_process(process, options)) continue;
        struct result_process entry = {process->pid,
                                       g_string_chunk_insert_const(result->strings, process->command),
                                       result->processes->len,
                                       {0},
                                       process->parent_pid};
        if (process->forked_from && takes_process(process->forked_from, options))
            entry.family =
                g_array_index(result->processes, struct result_process, index_of[process->forked_from->index])
                    .family;
        if (i < accounts->processes->len) {
            const struct process_account *account =
                &g_array_index(accounts->processes, struct process_account, i);
            entry.total[METRIC_PEAK] = accounts_peak_is_fixed(accounts) ? account->fixed_peak : account->peak;
        }
        if (options->memory != COUNT_HEAP)
            result->object_sample_bytes = MAX(result->object_sample_bytes, process->object_sample_bytes);
        if (process->fatal_error)
            result->fatal_error = g_string_chunk_insert_const(result->strings, process->fatal_error);
        if (!result->processes->len) result->command = entry.command;
        index_of[i] = g_array_append_val(result->processes, entry)->len - 1;
    }
    for (guint i = 0; i < roster->threads->len; i++) {
        const struct profile_thread *thread = roster->threads->pdata[i];
        struct result_thread entry = {index_of[thread->process->index], thread->tid,
                                      g_string_chunk_insert_const(result->strings, thread->name)};
        g_array_append_val(result->threads, entry);
    }
    return index_of;
}

static void take_accounts(struct result *result, const struct roster *roster, const struct accounts *accounts,
                          struct resident *resident, const struct analysis_options *options) {
    g_autofree uint32_t *index_of = list_processes(result, roster, accounts, options);
    g_array_set_size(result->sites, accounts->sites->len);
    for (guint i = 0; i < accounts->sites->len; i++) {
        const struct account *account = account_at(accounts, i);
        g_array_index(result->sites, struct site, i) = account->site;
        if (is_inner(accounts, account)) continue;
        struct result_process *process =
            &g_array_index(result->processes, struct result_process, index_of[account->process]);
        for (int metric = 0; metric < METRIC_COUNT; metric++) {
            result->total[metric] += account->site.value[metric];
            if (metric != METRIC_PEAK) process->total[metric] += account->site.value[metric];
        }
        result->peak_of[account->site.stands_for_pages ? MEMORY_MAPPED : account->site.memory] +=
            account->site.value[METRIC_PEAK];
    }
    uint64_t older_freed = result->total[METRIC_PEAK] - accounts->peak;
    if (older_freed)
        warn(result->warnings,
             "By its peak the region had freed %" G_GUINT64_FORMAT
             " bytes that were live at its start, so its sites "
             "add up to that much more than the peak.",
             older_freed);
    result->total[METRIC_PEAK] = accounts->peak;
    if (resident) resident_finish(resident, index_of, result);
}

static uint64_t ticks_after_start(const struct profile *profile, uint64_t ns, uint64_t otherwise) {
    return ns ? timebase_ticks(&profile->timebase, profile->control.origin.ns + ns) : otherwise;
}

struct analysis {
    const struct profile *profile;
    struct analysis_options options;
    struct result *result;
    struct code_table *code;
    struct stack_table *stacks;
    GArray *windows;
    struct window span; /* from the first window to the last */
    uint64_t instant;   /* the ticks of `options.at` */
    struct scope scope;
    struct roster roster;
    struct accounts accounts;
    struct history_builder *history_builder; /* or NULL */
    struct live_memory *live_memory;
    struct selection selection;
    struct resident *resident; /* or NULL */
    struct queued_work *queued_work;
    struct retention *retention; /* or NULL */
    struct batches *batches;
    struct replay *replay; /* NULL once the counting has stopped */
};

static void find_windows(struct analysis *analysis) {
    const struct analysis_options *options = &analysis->options;
    struct window bounds = {ticks_after_start(analysis->profile, options->from_ns, 0),
                            ticks_after_start(analysis->profile, options->to_ns, UINT64_MAX)};
    /* `--to` itself belongs to the next window, as each edge of the history's steps does. */
    if (options->to_ns) bounds.to--;
    GArray *windows = analysis->windows = windows_find(analysis->profile, options->region, bounds);
    if (!windows->len) return;
    analysis->span = (struct window){g_array_index(windows, struct window, 0).from,
                                     g_array_index(windows, struct window, windows->len - 1).to};
}

/* A long scan near the end would leave few steps for the run itself. The last step takes in what is cut. */
static uint64_t end_of_history(const struct profile *profile) {
    /* The last events come soon after the last metadata, as the clock is noted while there are any. */
    uint64_t end = MAX(profile->last_metadata_ticks, profile->control.origin.ticks);
    for (guint i = profile->scans->len; i-- > 0;) {
        const struct scan *scan = &g_array_index(profile->scans, struct scan, i);
        uint64_t after = end - MIN(scan->ended, end);
        if (scan->began < end && after < scan->ended - scan->began)
            end = MAX(scan->began + after, profile->control.origin.ticks);
    }
    return end;
}

static struct history_builder *new_history(const struct profile *profile,
                                           const struct analysis_options *options) {
    uint64_t end_ns = profile_ns_since_start(profile, end_of_history(profile));
    if (options->history_ns) end_ns = options->history_ns;
    return history_builder_new(profile, options->from_ns,
                               options->to_ns ? MIN(options->to_ns, end_ns) : end_ns);
}

static struct resident *new_resident(struct analysis *analysis, struct replay_listener next) {
    const struct profile *profile = analysis->profile;
    const struct analysis_options *options = &analysis->options;
    g_autofree bool *takes = g_new0(bool, profile->processes->len + 1);
    for (guint i = 0; i < profile->processes->len; i++)
        takes[i] = takes_process(profile->processes->pdata[i], options) &&
                   (!options->region || analysis->scope.in_region[i]);
    struct sample_choice choice = {
        takes, analysis->windows, profile->index.digested_until, options->at.kind != INSTANT_NONE,
        analysis->instant == UINT64_MAX ? profile->last_metadata_ticks : analysis->instant};
    bool has_all_blocks = !options->thread && !options->region && !options->from_ns;
    const struct profile_process *victim = out_of_memory_victim(profile, options->pid);
    if (victim && victim->page_changes->len && has_all_blocks && !choice.has_instant && !options->to_ns) {
        choice.has_instant = analysis->result->resident.is_last_moment = true;
        choice.instant = page_samples_last(victim);
    }
    return resident_new(&(struct resident_request){profile, choice, &analysis->selection, has_all_blocks,
                                                   has_all_blocks && options->memory == COUNT_ALL,
                                                   options->pid != 0, &analysis->accounts,
                                                   analysis->live_memory, analysis->code, analysis->stacks},
                        next);
}

static void start_counting(struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    const struct analysis_options *options = &analysis->options;
    find_windows(analysis);
    analysis->scope =
        (struct scope){options, options->region ? region_processes(profile, options->region) : NULL,
                       profile->processes->len};
    analysis->selection = (struct selection){
        .memory = {[MEMORY_HEAP] = options->memory == COUNT_ALL || options->memory == COUNT_HEAP,
                   [MEMORY_MAPPED] = options->memory == COUNT_ALL || options->memory == COUNT_MAPPED,
                   [MEMORY_OBJECTS] = options->memory != COUNT_HEAP && !options->keeps_pages_whole},
        .windows = analysis->windows,
        .above_start = options->region != NULL,
        .takes_thread = is_in_scope,
        .context = &analysis->scope,
    };
    roster_init(&analysis->roster, profile);
    accounts_init(&analysis->accounts);
    analysis->accounts.objects_are_inner = options->memory != COUNT_OBJECTS;
    if (options->at.kind)
        analysis->instant = MIN(instant_ticks(options->at, profile, options->pid), analysis->span.to);
    if (options->with_history) analysis->history_builder = new_history(profile, options);
    /* An instant is every filter's peak, and a region's peak counts from its start. */
    if (options->with_history && options->with_resident && !options->at.kind && !options->region)
        history_builder_follow_peaks(analysis->history_builder, &analysis->roster, &analysis->accounts);
    analysis->live_memory = live_memory_new(&analysis->accounts, analysis->history_builder,
                                            &analysis->selection, profile->control.sample_bytes);

    struct replay_listener listener = live_memory_listener(analysis->live_memory);
    listener.progress = options->progress;
    if (options->with_resident)
        listener = resident_listener(analysis->resident = new_resident(analysis, listener));
    analysis->queued_work = queued_work_new(analysis->code, analysis->stacks, listener);
    struct walker_options walker = options->walker;
    walker.mode = profile->control.unwind;
    walker.sampled = profile->control.sample_bytes != 0;
    analysis->batches = batches_new(profile, analysis->code, analysis->stacks, walker);
    listener = queued_work_listener(analysis->queued_work);
    if (options->with_retainers)
        listener = retention_listener(
            analysis->retention =
                retention_new(profile, options->pid, ticks_after_start(profile, options->to_ns, UINT64_MAX),
                              analysis->live_memory, listener));
    analysis->replay = replay_new(&analysis->roster, analysis->batches, listener);
}

static void stop_counting(struct analysis *analysis) {
    g_clear_pointer(&analysis->replay, replay_free);
    g_clear_pointer(&analysis->batches, batches_free);
    queued_work_free(analysis->queued_work);
    g_clear_pointer(&analysis->resident, resident_free);
    live_memory_free(analysis->live_memory);
    g_clear_pointer(&analysis->history_builder, history_builder_free);
    accounts_deinit(&analysis->accounts);
    roster_deinit(&analysis->roster);
    g_free(analysis->scope.in_region);
    g_array_unref(analysis->windows);
}

struct analysis *analysis_new(const struct profile *profile, struct module_store *store,
                              const struct analysis_options *options, GError **error) {
    if (!code_check_machine(profile, error) || !check_filters(profile, options, error) ||
        !check_region(profile, options->region, error))
        return NULL;
    struct result *result = result_new();
    result->run_id = g_string_chunk_insert(result->strings, profile->run_id);
    result->started_wall_ns = profile->control.started_wall_ns;
    result->is_attached = profile->control.attachment;
    result->lacks_older_pages = result->is_attached || (profile->index.digested_until && options->from_ns);
    result->only_objects = options->memory == COUNT_OBJECTS;
    result->sample_bytes = result->only_objects ? 0 : profile->control.sample_bytes;

    g_autoptr(GPtrArray) needed = code_survey(profile, store);
    struct analysis *analysis = g_new(struct analysis, 1);
    *analysis = (struct analysis){.profile = profile,
                                  .options = *options,
                                  .result = result,
                                  .code = code_table_new(profile, store, needed, result->warnings),
                                  .stacks = stack_table_new()};

    start_counting(analysis);
    return analysis;
}

void analysis_free(struct analysis *analysis) {
    if (analysis->replay) stop_counting(analysis);
    g_clear_pointer(&analysis->retention, retention_free);
    stack_table_free(analysis->stacks);
    code_table_free(analysis->code);
    result_free(analysis->result);
    g_free(analysis);
}

/* A program that was killed lived on after its last record. */
static uint64_t instant_within_run(const struct analysis *analysis, const struct replay_summary *summary) {
    uint64_t end =
        instant_ticks((struct instant){INSTANT_BEFORE_END, 0}, analysis->profile, analysis->options.pid);
    uint64_t last = MAX(summary->last_ticks, analysis->profile->last_metadata_ticks);
    return MIN(analysis->instant, end == UINT64_MAX ? last : MAX(last, end));
}

static void advance_and_fix_peak(struct analysis *analysis, uint64_t until) {
    if (analysis->options.at.kind && until >= analysis->instant &&
        !accounts_peak_is_fixed(&analysis->accounts)) {
        replay_advance(analysis->replay, analysis->instant);
        live_memory_fix_peak(analysis->live_memory,
                             instant_within_run(analysis, replay_summary(analysis->replay)));
    }
    replay_advance(analysis->replay, MIN(until, analysis->span.to));
}

static void advance_and_join_pages(struct analysis *analysis, uint64_t until) {
    uint64_t sampled = analysis->resident ? resident_instant(analysis->resident) : UINT64_MAX;
    if (sampled != UINT64_MAX && sampled <= until) {
        advance_and_fix_peak(analysis, sampled);
        resident_join(analysis->resident);
    }
    advance_and_fix_peak(analysis, until);
}

static uint64_t next_scan(const struct analysis *analysis) {
    return analysis->retention ? retention_instant(analysis->retention) : UINT64_MAX;
}

void analysis_advance(struct analysis *analysis, uint64_t until) {
    for (uint64_t scanned; (scanned = next_scan(analysis)) < MIN(until, analysis->span.to);) {
        advance_and_join_pages(analysis, scanned);
        retention_join(analysis->retention);
    }
    advance_and_join_pages(analysis, until);
}

/* What a region has left behind is scanned after its end. */
static void join_later_scans(struct analysis *analysis) {
    if (!analysis->options.region || !analysis->retention || !analysis->profile->scans->len) return;
    retention_look_beyond(analysis->retention);
    for (uint64_t scanned; (scanned = next_scan(analysis)) != UINT64_MAX; retention_join(analysis->retention))
        replay_advance(analysis->replay, scanned);
    replay_advance(analysis->replay,
                   ticks_after_start(analysis->profile, analysis->options.to_ns, UINT64_MAX));
}

/* The run, and the options that change what is counted. */
static char *subject_of(const struct analysis *analysis) {
    const struct run_control *control = &analysis->profile->control;
    const struct analysis_options *options = &analysis->options;
    /* A digest serves any instant after it. */
    uint64_t is_fixed = !analysis->profile->index.digested_until;
    GString *subject = g_string_new(NULL);
    const uint64_t numbers[] = {control->started_wall_ns,
                                control->origin.ticks,
                                options->pid,
                                options->from_ns,
                                options->to_ns,
                                options->with_history,
                                options->memory,
                                is_fixed * options->at.kind,
                                is_fixed * options->at.ns,
                                options->keeps_pages_whole};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        g_string_append_printf(subject, "%" PRIu64 " ", numbers[i]);
    if (options->thread) g_string_append_printf(subject, "\nthread %s", options->thread);
    if (options->region) g_string_append_printf(subject, "\nregion %s", options->region);
    return g_string_free(subject, FALSE);
}

static void checkpoint_parts(struct analysis *analysis, struct checkpoint *checkpoint) {
    checkpoint_roster(checkpoint, &analysis->roster);
    checkpoint_stacks(checkpoint, analysis->profile, analysis->code, analysis->stacks);
    accounts_checkpoint(&analysis->accounts, checkpoint);
    if (analysis->history_builder) history_builder_checkpoint(analysis->history_builder, checkpoint);
    live_memory_checkpoint(analysis->live_memory, checkpoint);
    queued_work_checkpoint(analysis->queued_work, checkpoint);
    replay_checkpoint(analysis->replay, checkpoint);
}

GBytes *analysis_save(struct analysis *analysis) {
    g_return_val_if_fail(!analysis->resident && !analysis->retention, NULL);
    g_autofree char *subject = subject_of(analysis);
    struct checkpoint checkpoint;
    checkpoint_begin_saving(&checkpoint, subject);
    checkpoint_parts(analysis, &checkpoint);
    return checkpoint_end_saving(&checkpoint);
}

struct analysis *analysis_restore(const struct profile *profile, struct module_store *store,
                                  const struct analysis_options *options, GBytes *saved, GError **error) {
    struct analysis *analysis = analysis_new(profile, store, options, error);
    if (!analysis) return NULL;
    g_autofree char *subject = subject_of(analysis);
    struct checkpoint checkpoint;
    if (checkpoint_begin_restoring(&checkpoint, subject, saved, error)) {
        checkpoint_parts(analysis, &checkpoint);
        if (checkpoint_end_restoring(&checkpoint, error)) return analysis;
    }
    analysis_free(analysis);
    return NULL;
}

static void finish_counting(struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    const struct analysis_options *options = &analysis->options;
    struct result *result = analysis->result;
    struct replay_summary summary = *replay_summary(analysis->replay);
    join_later_scans(analysis);
    /* The decoders' caches are large, and the result is about to grow. */
    g_clear_pointer(&analysis->batches, batches_free);
    live_memory_finish(analysis->live_memory);
    take_accounts(result, &analysis->roster, &analysis->accounts, analysis->resident, options);
    if (analysis->history_builder) history_builder_finish(analysis->history_builder, options->pid, result);
    if (result->history && analysis->resident) resident_history_read(result->history, profile, options->pid);
    stop_counting(analysis);

    result->duration_ns =
        profile_ns_since_start(profile, MAX(summary.last_ticks, profile->last_metadata_ticks));
    result->peak_rss = rss_peak(profile, options->pid, analysis->span.from, analysis->span.to);
    const struct profile_process *victim = out_of_memory_victim(profile, options->pid);
    g_autofree char *kill = victim ? out_of_memory_describe(victim) : NULL;
    if (kill) result->fatal_error = g_string_chunk_insert(result->strings, kill);
    caveats_of_recording(result, profile, &summary);
    result->has_instant = options->at.kind != INSTANT_NONE;
    if (result->has_instant && analysis->instant > profile->control.origin.ticks)
        result->instant_ns = profile_ns_since_start(profile, instant_within_run(analysis, &summary));
    if (result->has_instant && result->history) result->history->peak_ns = result->instant_ns;
    if (options->at.kind == INSTANT_AFTER_START && options->at.ns > result->duration_ns)
        warn(result->warnings, "--at is after the end of the run. `--at end` shows its last moment.");
    if (result->only_objects && !result->object_sample_bytes)
        warn(result->warnings,
             "No objects were sampled in this run: it had no runtime whose objects memtrack sees, or "
             "MEMTRACK_OBJECTS was off.");
    if (options->from_ns > result->duration_ns)
        warn(result->warnings, "Nothing is counted, because --from is after the end of the run.");
}

static void name_stacks(const struct analysis *analysis, struct result *result) {
    const struct profile *profile = analysis->profile;
    const struct analysis_options *options = &analysis->options;
    struct code_table *code = analysis->code;
    struct stack_table *stacks = analysis->stacks;
    caveats_of_stacks(result, stacks);

    if (options->progress) options->progress("naming", -1);
    struct namer *namer = namer_new(code, options->search_paths, result);
    g_autofree uint64_t *bytes = allocated_below(result, stacks);
    call_tree_build(result, stacks, namer, options->all_frames);
    wrappers_mark(result, options->skipped);
    add_shared_places(result);
    module_gaps_find(result, stacks, bytes, code, namer);
    heap_pages_divide(result, namer);
    remainders_add_resident(result, namer);
    if (analysis->retention) retention_finish(analysis->retention, result, namer);
    runtimes_add_caveats(profile, options->pid, result->warnings);
    caveats_of_allocators(result, profile);
    for (guint i = 0; i < result->omissions->len; i++)
        g_ptr_array_insert(result->warnings, (int)i, g_strdup(result->omissions->pdata[i]));
    namer_free(namer);
}

struct result *analysis_finish(struct analysis *analysis) {
    finish_counting(analysis);
    struct result *result = g_steal_pointer(&analysis->result);
    name_stacks(analysis, result);
    analysis_free(analysis);
    blame_nodes(result);
    return result;
}

void analysis_list_needed(const struct analysis *analysis, GHashTable *first_needed) {
    replay_list_needed(analysis->replay, first_needed);
}
