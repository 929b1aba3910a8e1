/* The symbolizer's part in a scan: which processes run, and from what was read of one to its stored forest.
 */
#include <unistd.h>

#include "base/error.h"
#include "symbolizer/analysis/retention.h"
#include "symbolizer/profile/open.h"
#include "symbolizer/profile/runs.h"
#include "symbolizer/scan/graphs.h"
#include "symbolizer/scan/roots.h"
#include "symbolizer/symbolizer.h"

char *symbolizer_find_running(const char *folder, const char *run_id, GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) runs = runs_list(folder, warnings, error);
    if (!runs || (run_id && !runs_choose(runs, run_id, error))) return NULL;
    for (guint i = runs->len; i-- > 0;) {
        const struct run_entry *run = runs->pdata[i];
        if ((!run_id || !strcmp(run->id, run_id)) && run_is_recording(run->folder))
            return g_strdup(run->folder);
    }
    fail(error, "no program is running in %s. To scan one as it exits, record it with --retainers 1", folder);
    return NULL;
}

GArray *symbolizer_running_processes(const char *run_folder, GError **error) {
    struct profile *profile = profile_open(run_folder, error);
    if (!profile) return NULL;
    GArray *running = g_array_new(FALSE, FALSE, sizeof(struct running_process));
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile->processes->pdata[i];
        struct running_process entry = {process->id, process->pid, process->pid_namespace, process->desk,
                                        scan_identity(profile->control.started_wall_ns, process->id)};
        if (process->end == END_RUNNING && process->desk && process->pid != (uint32_t)getpid())
            g_array_append_val(running, entry);
    }
    profile_free(profile);
    return running;
}

char *symbolizer_why_not_scanned(const char *run_folder, uint32_t process) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) scans = scans_list(run_folder, warnings);
    for (guint i = scans->len; i-- > 0;)
        if (g_array_index(scans, struct scan, i).process == process)
            return g_strdup(g_array_index(scans, struct scan, i).why_skipped);
    return g_strdup("its scan could not be read");
}

static const char *why_no_lost(const struct profile *profile, const struct heap_at *heap) {
    if (why_blocks_are_unknown(&profile->control)) return why_blocks_are_unknown(&profile->control);
    return heap->events_lost ? "events were lost, so some blocks are not known" : NULL;
}

/* Returns why the blocks that nothing reaches are not called lost, or NULL. */
static const char *search(const struct profile *profile, struct code_table *code, struct capture *capture,
                          struct forest_writer *forest) {
    const struct profile_process *process = profile_process(profile, capture->process);
    if (!process) return capture_skip(capture, "its recording is damaged"), NULL;
    struct heap_at heap;
    uint64_t room = capture->room - MIN(pointers_bytes(&capture->pointers), capture->room);
    bool fits = heap_at_init(&heap, profile, code, process, capture->stopped, room);
    const char *reason = why_no_lost(profile, &heap);
    if (fits || capture_has_room(capture, room + 1)) {
        struct globals globals;
        struct reach reach;
        globals_init(&globals, capture, process);
        reach_init(&reach, capture, &heap, &globals, forest);
        graphs_join(&reach);
        roots_search(&reach, code, process);
        reach_finish(&reach, !reason);
        reach_deinit(&reach);
        globals_deinit(&globals);
    }
    heap_at_deinit(&heap);
    return reason;
}

bool symbolizer_store_scan(const char *run_folder, struct capture *capture, GError **error) {
    struct profile *profile = profile_open(run_folder, error);
    if (!profile) return false;
    g_autofree char *folder = g_build_filename(run_folder, "..", "..", NULL);
    struct module_store *store = module_store_new(folder, NULL);
    struct code_table *code = code_table_new_unnamed(profile, store);
    struct forest_writer forest;
    forest_writer_init(&forest);
    const char *no_lost = capture->why_skipped ? NULL : search(profile, code, capture, &forest);
    /* A process that exits waits for all of this. */
    bool is_at_exit = capture->desk.exiting_tid;
    struct scan scan = {.process = capture->process,
                        .began = capture->began,
                        .stopped = MAX(capture->stopped, capture->began),
                        .ended = is_at_exit ? clock_ticks(profile->control.use_counter) : capture->resumed,
                        .is_at_exit = is_at_exit,
                        .why_skipped = capture->why_skipped,
                        .why_no_lost = (char *)no_lost,
                        .notes = capture->notes};
    bool is_stored = scan_write(run_folder, &scan, &forest, error);
    forest_writer_deinit(&forest);
    code_table_free(code);
    module_store_free(store);
    profile_free(profile);
    return is_stored;
}
