#include "symbolizer/symbolize.h"

#include <unistd.h>

#include "base/error.h"
#include "base/output.h"
#include "base/progress.h"
#include "symbolizer/analysis/whole_run.h"
#include "symbolizer/profile/harvest.h"
#include "symbolizer/profile/jit_files.h"
#include "symbolizer/profile/open.h"
#include "symbolizer/profile/runs.h"
#include "symbolizer/report/display.h"

enum { OTHER_RUNS_NAMED = 8 };

static void mention_other_runs(const GPtrArray *runs, const struct run_entry *chosen) {
    g_autoptr(GString) others = g_string_new(NULL);
    for (guint i = runs->len > OTHER_RUNS_NAMED ? runs->len - OTHER_RUNS_NAMED : 0; i < runs->len; i++)
        if (runs->pdata[i] != chosen)
            g_string_append_printf(others, ", %s", ((struct run_entry *)runs->pdata[i])->id);
    if (others->len)
        say("reading run %s, the newest of %u. Choose another with --run: %s%s", chosen->id, runs->len,
            runs->len > OTHER_RUNS_NAMED ? "..., " : "", others->str + 2);
}

struct profile *symbolize_open(const struct symbolize_request *request, GPtrArray *warnings, GError **error) {
    g_autoptr(GPtrArray) runs = runs_list(request->folder, warnings, error);
    const struct run_entry *run = runs ? runs_choose(runs, request->run, error) : NULL;
    if (!run) return NULL;
    if (!request->run) mention_other_runs(runs, run);
    profile_await_collector(run->folder);
    return profile_open(run->folder, error);
}

struct result *symbolize(const struct symbolize_request *request, GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct profile *profile = symbolize_open(request, warnings, error);
    if (!profile) return NULL;
    progress_start();
    struct module_store *store = module_store_new(request->folder, &request->search);
    profile_harvest(profile, store);
    /* The collector leaves what would keep the program waiting at its exit. */
    jit_files_compact(profile);
    struct analysis_options options = request->analysis;
    options.search_paths = request->search.paths;
    options.progress = progress_show;
    struct result *result = analyse(profile, store, &options, error);
    progress_end();
    if (result) g_ptr_array_extend_and_steal(result->warnings, g_steal_pointer(&warnings));
    module_store_free(store);
    profile_free(profile);
    return result;
}

struct report_job {
    const struct result *result;
    const struct report_format *format;
    const struct report_options *options;
};

static void write_report(const void *data, FILE *out) {
    const struct report_job *job = data;
    job->format->write(job->result, job->options, out);
}

bool symbolize_write(const struct result *result, const struct report_format *format,
                     const struct report_options *options, const char *path, GError **error) {
    return output_write(path, write_report, &(struct report_job){result, format, options}, error);
}

void symbolize_default_output(const struct result *result, struct report_options options, FILE *summary) {
    g_autofree char *page = NULL;
    for (const struct report_format *format = report_formats; format->name; format++) {
        if (!format->profile_file) continue;
        g_autofree char *path = g_build_filename(options.profile, format->profile_file, NULL);
        g_autoptr(GError) error = NULL;
        /* A profile from elsewhere could hold a link under this name. */
        if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            unlink(path);
        if (!symbolize_write(result, format, &options, path, &error))
            say("%s; choose another place with --format %s -o FILE", error->message, format->name);
        else if (format->write == report_html)
            page = g_strdup(path);
    }
    options.page = page;
    report_text(result, &options, summary);
}

void symbolizer_await_collector(const char *run_folder) { profile_await_collector(run_folder); }

bool symbolizer_report(const char *folder, const char *run_id, uint32_t pid, FILE *out, GError **error) {
    struct result *result = symbolize(
        &(struct symbolize_request){
            .folder = folder,
            .run = run_id,
            .analysis = {.pid = pid, .with_history = true, .with_resident = true, .with_retainers = true}},
        error);
    if (!result) return false;
    g_autofree char *filters = pid ? g_strdup_printf("--pid %u", pid) : NULL;
    symbolize_default_output(result,
                             (struct report_options){.metric = METRIC_PEAK,
                                                     .may_switch = true,
                                                     .profile = display_below_here(folder),
                                                     .filters = filters},
                             out);
    report_warnings(result, out);
    result_free(result);
    return true;
}
