/* Explains what a profile holds, and why some of its frames lack names. */
#include <inttypes.h>

#include "base/error.h"
#include "base/escape.h"
#include "symbolizer/analysis/whole_run.h"
#include "symbolizer/profile/harvest.h"
#include "symbolizer/profile/jit_files.h"
#include "symbolizer/profile/open.h"
#include "symbolizer/profile/runs.h"
#include "symbolizer/symbolize.h"

/* Prints one line that is safe for a terminal. */
static G_GNUC_PRINTF(1, 2) void line(const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    g_autofree char *text = g_strdup_vprintf(format, rest), *safe = escape_terminal(text, ESCAPE_WHOLE);
    va_end(rest);
    puts(safe);
}

static double seconds(const struct profile *profile, uint64_t ticks) {
    return ((double)timebase_ns(&profile->timebase, ticks) - (double)profile->control.origin.ns) /
           NS_PER_SECOND;
}

static void print_runs(const char *folder, const struct profile *profile) {
    static const char *const modes[] = {[UNWIND_DWARF] = "dwarf", [UNWIND_FP] = "fp", [UNWIND_NONE] = "none"};
    g_autoptr(GPtrArray) ignored = g_ptr_array_new_with_free_func(g_free),
                         runs = runs_list(folder, ignored, NULL);
    puts("Runs");
    for (guint i = 0; runs && i < runs->len; i++) {
        const struct run_entry *run = runs->pdata[i];
        g_autoptr(GDateTime) start =
            g_date_time_new_from_unix_local((gint64)(run->control.started_wall_ns / NS_PER_SECOND));
        g_autofree char *time = start ? g_date_time_format(start, "%F %T") : g_strdup("?");
        line("%c %s  %s  format %u, %u processes, unwind %s, sample %" PRIu64 ", stack size %" PRIu64,
             strcmp(run->id, profile->run_id) ? ' ' : '*', run->id, time, run->control.version,
             run->control.processes, modes[run->control.unwind], run->control.sample_bytes,
             run->control.stack_size);
    }
}

static void print_placements(const struct profile *profile, const struct profile_process *process,
                             struct module_store *store, GPtrArray *modules) {
    for (guint r = 0; r < process->placements.ranges->len; r++) {
        const GArray *range = process->placements.ranges->pdata[r];
        for (guint i = 0; i < range->len; i++) {
            const struct placement *placement = &g_array_index(range, struct placement, i);
            line("    %012" PRIx64 "-%012" PRIx64 " offset %08" PRIx64 " at %.3f s  %s", placement->start,
                 placement->end, placement->file_offset, seconds(profile, placement->ticks),
                 placement->path ? placement->path : "(unmapped)");
            struct module *module =
                placement->identity ? module_store_get(store, placement->path, placement->identity) : NULL;
            if (module && !g_ptr_array_find(modules, module, NULL)) g_ptr_array_add(modules, module);
        }
    }
}

static void print_process(const struct profile *profile, const struct profile_process *process) {
    static const char *const ends[] = {[END_UNSEEN] = "its end was not seen",
                                       [END_RUNNING] = "still running",
                                       [END_EXIT] = "exited",
                                       [END_KILLED] = "killed",
                                       [END_EXEC] = "replaced by exec"};
    line("  pid %u, child of %u, %s at %.3f s, %s: %s", process->pid, process->parent_pid,
         process->forked_from ? "forked with its parent's placements" : "started",
         seconds(profile, process->started_at), ends[process->end], process->command);
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile->threads->pdata[i];
        if (thread->process == process) line("    thread %u %s", thread->tid, thread->name);
    }
    for (guint i = 0; i < process->jit_sources->len; i++) {
        const struct jit_source *source = &g_array_index(process->jit_sources, struct jit_source, i);
        line("    %s, from %s", source->kind == JIT_FILE_JITDUMP ? "jitdump" : "perf map",
             source->foreign_path ? source->foreign_path : "the runtime");
    }
    if (process->perf_map->len) line("    perf map, with the names of script frames");
}

static void print_modules(const GPtrArray *modules) {
    puts("\nModules");
    for (guint i = 0; i < modules->len; i++) {
        struct module_sources sources = module_sources(modules->pdata[i]);
        const char *problem = module_problem(modules->pdata[i]);
        line("  %s", module_path(modules->pdata[i]));
        if (problem) line("    %s", problem);
        line("    symbols: %s%s", sources.symbols ? sources.symbols : "none",
             sources.symbols && !sources.has_all_symbols ? " (exported ones only)" : "");
        line("    unwind data: %s", sources.unwind ? sources.unwind : "none");
        line("    lines: %s", sources.lines ? sources.lines : "none");
    }
}

static void print_flaws(const struct result *result) {
    puts("\nStacks");
    line("  %" PRIu64 " complete, %" PRIu64 " with a gap", result->quality.stacks_complete,
         result->quality.stacks_with_gaps);
    for (int cause = 0; cause < TRUNCATION_CAUSES; cause++)
        if (result->truncated_by[cause])
            line("  %" PRIu64 " truncated, because %s", result->truncated_by[cause],
                 truncation_reason(TRUNCATED_STACK_SIZE + cause));
    uint64_t elsewhere = result->quality.frames_unnamed;
    line("  %" PRIu64 " code addresses named", result->quality.frames_named);
    for (guint i = 0; i < result->bare_modules->len; i++) {
        const struct bare_module *bare = &g_array_index(result->bare_modules, struct bare_module, i);
        const char *cause = !bare->is_readable      ? "could not be read"
                            : bare->has_all_symbols ? "has no symbol there"
                                                    : "is stripped";
        if (bare->unnamed) line("  %" PRIu64 " unnamed, because %s %s", bare->unnamed, bare->path, cause);
        elsewhere -= bare->unnamed;
    }
    if (elsewhere)
        line("  %" PRIu64 " unnamed, because no symbol, perf map or jitdump covers them", elsewhere);
    fflush(stdout);
    report_warnings(result, stderr);
}

static bool explain(const struct symbolize_request *request, struct profile *profile, GError **error) {
    struct module_store *store = module_store_new(request->folder, &request->search);
    profile_harvest(profile, store);
    print_runs(request->folder, profile);
    puts("\nProcesses");
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    for (guint i = 0; i < profile->processes->len; i++) {
        print_process(profile, profile->processes->pdata[i]);
        print_placements(profile, profile->processes->pdata[i], store, modules);
    }
    print_modules(modules);
    struct result *result = analyse(profile, store, &request->analysis, error);
    if (result) print_flaws(result);
    result_free(result);
    module_store_free(store);
    return !*error;
}

static bool print_symbols(const struct profile *profile, const struct profile_process *process) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct jit_code *code = jit_files_load(profile, process, warnings);
    for (guint i = 0; i < warnings->len; i++) say("%s", (char *)warnings->pdata[i]);
    if (!code) return false;
    const GPtrArray *symbols = jit_code_symbols(code);
    for (guint i = 0; i < symbols->len; i++) {
        const struct jit_symbol *symbol = symbols->pdata[i];
        line("%" PRIx64 " %" PRIx64 " %s", symbol->start, symbol->size, symbol->name);
    }
    jit_code_free(code);
    return true;
}

/* A forked child's own symbols come after its ancestors', since the last line for an address wins. */
static bool print_perf_map(const struct profile *profile, uint32_t pid, GError **error) {
    bool any = false;
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        g_autoptr(GSList) lineage = NULL;
        for (const struct profile_process *each = process; process->pid == pid && each;
             each = each->forked_from)
            lineage = g_slist_prepend(lineage, (void *)each);
        for (GSList *each = lineage; each; each = each->next) any |= print_symbols(profile, each->data);
    }
    return any ||
           fail(error,
                "run %s has no generated code of a process %u; without --perf-map its processes are listed",
                profile->run_id, pid);
}

bool symbolizer_inspect(const struct inspect_request *asked, GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct symbolize_request request = {
        .folder = asked->folder, .run = asked->run, .search = {asked->search_paths, asked->debuginfod}};
    struct profile *profile =
        module_search_check(&request.search, error) ? symbolize_open(&request, warnings, error) : NULL;
    if (!profile) return false;
    for (guint i = 0; i < warnings->len; i++) say("%s", (char *)warnings->pdata[i]);
    bool done = asked->perf_map_pid ? print_perf_map(profile, asked->perf_map_pid, error)
                                    : explain(&request, profile, error);
    profile_free(profile);
    return done;
}
