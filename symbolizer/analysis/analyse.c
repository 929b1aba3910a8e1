#include "symbolizer/analysis/analyse.h"

#include "base/error.h"
#include "symbolizer/analysis/call_tree.h"
#include "symbolizer/analysis/caveats.h"
#include "symbolizer/analysis/live_memory.h"
#include "symbolizer/analysis/module_gaps.h"
#include "symbolizer/analysis/rss.h"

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
    const bool *in_region; /* for the first so many processes; or NULL */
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
static uint32_t *list_processes(struct result *result, const struct profile *profile,
                                const struct accounts *accounts, const struct analysis_options *options) {
    uint32_t *index_of = g_new0(uint32_t, profile->processes->len + 1);
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        if (!takes_process(process, options)) continue;
        struct result_process entry = {
            process->pid, g_string_chunk_insert_const(result->strings, process->command), {0}};
        if (i < accounts->processes->len)
            entry.total[METRIC_PEAK] = g_array_index(accounts->processes, struct process_account, i).peak;
        if (!result->processes->len) result->command = entry.command;
        index_of[i] = g_array_append_val(result->processes, entry)->len - 1;
    }
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile->threads->pdata[i];
        struct result_thread entry = {index_of[thread->process->index], thread->tid,
                                      g_string_chunk_insert_const(result->strings, thread->name)};
        g_array_append_val(result->threads, entry);
    }
    return index_of;
}

static void take_accounts(struct result *result, const struct profile *profile,
                          const struct accounts *accounts, const struct analysis_options *options) {
    g_autofree uint32_t *index_of = list_processes(result, profile, accounts, options);
    g_array_set_size(result->sites, accounts->sites->len);
    for (guint i = 0; i < accounts->sites->len; i++) {
        const struct account *account = account_at(accounts, i);
        struct result_process *process =
            &g_array_index(result->processes, struct result_process, index_of[account->process]);
        for (int metric = 0; metric < METRIC_COUNT; metric++) {
            result->total[metric] += account->site.value[metric];
            if (metric != METRIC_PEAK) process->total[metric] += account->site.value[metric];
        }
        result->peak_of[account->site.memory] += account->site.value[METRIC_PEAK];
        g_array_index(result->sites, struct site, i) = account->site;
    }
    uint64_t older_freed = result->total[METRIC_PEAK] - accounts->peak;
    if (older_freed)
        warn(result->warnings,
             "By its peak the region had freed %" G_GUINT64_FORMAT
             " bytes that were live at its start, so its sites "
             "add up to that much more than the peak.",
             older_freed);
    result->total[METRIC_PEAK] = accounts->peak;
}

static uint64_t ticks_after_start(const struct profile *profile, uint64_t ns, uint64_t otherwise) {
    return ns ? timebase_ticks(&profile->timebase, profile->control.origin.ns + ns) : otherwise;
}

static void count_events(struct result *result, struct profile *profile, struct code_table *code,
                         struct stack_table *stacks, const struct analysis_options *options) {
    struct window bounds = {ticks_after_start(profile, options->from_ns, 0),
                            ticks_after_start(profile, options->to_ns, UINT64_MAX)};
    /* `--to` itself belongs to the next window, as each edge of the history's steps does. */
    if (options->to_ns) bounds.to--;
    g_autoptr(GArray) windows = windows_find(profile, options->region, bounds);
    g_autofree bool *in_region = options->region ? region_processes(profile, options->region) : NULL;
    struct selection selection = {
        .memory = {!options->without_memory[MEMORY_HEAP], !options->without_memory[MEMORY_MAPPED]},
        .windows = windows,
        .above_start = options->region != NULL,
        .takes_thread = is_in_scope,
        .context = &(struct scope){options, in_region, profile->processes->len},
    };
    uint64_t from_ticks = windows->len ? g_array_index(windows, struct window, 0).from : 0;
    uint64_t to_ticks = windows->len ? g_array_index(windows, struct window, windows->len - 1).to : 0;
    struct accounts accounts;
    accounts_init(&accounts);
    /* The last events come soon after the last metadata, as the clock is noted while there are any. */
    uint64_t end_ns =
        timebase_ns(&profile->timebase, MAX(profile->last_metadata_ticks, profile->control.origin.ticks)) -
        profile->control.origin.ns;
    struct history_builder *history_builder =
        options->with_history ? history_builder_new(profile, options->from_ns,
                                                    options->to_ns ? MIN(options->to_ns, end_ns) : end_ns)
                              : NULL;
    struct live_memory *live_memory =
        live_memory_new(&accounts, history_builder, &selection, result->sample_bytes);
    struct replay_listener listener = live_memory_listener(live_memory);
    listener.progress = options->progress;

    struct walker_options walker = options->walker;
    walker.mode = profile->control.unwind;
    walker.sampled = result->sample_bytes != 0;
    struct batches *batches = batches_new(profile, code, stacks, walker);
    struct replay_summary summary = replay(profile, batches, to_ticks, &listener);
    batches_free(batches);
    live_memory_finish(live_memory);
    take_accounts(result, profile, &accounts, options);
    accounts_deinit(&accounts);
    if (history_builder) history_builder_finish(history_builder, options->pid, result);

    uint64_t last_ns = timebase_ns(&profile->timebase, MAX(summary.last_ticks, profile->last_metadata_ticks));
    result->duration_ns = last_ns > profile->control.origin.ns ? last_ns - profile->control.origin.ns : 0;
    result->peak_rss = rss_peak(profile, options->pid, from_ticks, to_ticks);
    caveats_of_recording(result, profile, &summary);
    if (options->from_ns > result->duration_ns)
        warn(result->warnings, "Nothing is counted, because --from is after the end of the run.");
}

struct result *analyse(struct profile *profile, struct module_store *store,
                       const struct analysis_options *options, GError **error) {
    if (!code_check_machine(profile, error) || !check_filters(profile, options, error) ||
        !check_region(profile, options->region, error))
        return NULL;
    struct result *result = result_new();
    result->run_id = g_string_chunk_insert(result->strings, profile->run_id);
    result->started_wall_ns = profile->control.started_wall_ns;
    result->sample_bytes = profile->control.sample_bytes;

    struct code_table *code = code_table_new(profile, store, result->warnings);
    struct stack_table *stacks = stack_table_new();
    count_events(result, profile, code, stacks, options);
    caveats_of_stacks(result, stacks);

    if (options->progress) options->progress("naming", -1);
    struct namer *namer = namer_new(code, options->search_paths, result);
    g_autofree uint64_t *bytes = allocated_below(result, stacks);
    call_tree_build(result, stacks, namer, options->all_frames);
    module_gaps_find(result, stacks, bytes, code, namer);
    caveats_of_heap_pages(result);
    runtimes_add_caveats(profile, options->pid, result->warnings);
    caveats_of_allocators(result, profile);
    for (guint i = 0; i < result->omissions->len; i++)
        g_ptr_array_insert(result->warnings, (int)i, g_strdup(result->omissions->pdata[i]));
    namer_free(namer);
    stack_table_free(stacks);
    code_table_free(code);
    return result;
}
