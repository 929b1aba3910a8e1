/* Reads a run again and again while it grows, and keeps its modules open in between. */
#include "base/error.h"
#include "base/escape.h"
#include "symbolizer/analysis/whole_run.h"
#include "symbolizer/profile/open.h"
#include "symbolizer/profile/runs.h"
#include "symbolizer/report/display.h"
#include "symbolizer/report/suspects.h"
#include "symbolizer/report/top_sites.h"
#include "symbolizer/symbolize.h"

enum { SITES_MAX = 200, NAME_CHARACTERS_MAX = 300 };

struct live_view {
    char *folder, *run;
    struct module_store *store;
};

struct live_view *live_view_new(const char *folder, const char *run_id, GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free),
                         runs = runs_list(folder, warnings, error);
    if (!runs || !runs_choose(runs, run_id, error)) return NULL;
    struct live_view *view = g_new(struct live_view, 1);
    *view = (struct live_view){g_strdup(folder), g_strdup(run_id), module_store_new(folder, NULL)};
    return view;
}

void live_view_free(struct live_view *view) {
    module_store_free(view->store);
    g_free(view->folder);
    g_free(view->run);
    g_free(view);
}

/* The peak of the result is what is live now. */
static struct result *read_run(struct live_view *view, struct analysis_options options, bool *is_running,
                               GError **error) {
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) runs = runs_list(view->folder, warnings, error);
    const struct run_entry *run = runs ? runs_choose(runs, view->run, error) : NULL;
    struct profile *profile = run ? profile_open(run->folder, error) : NULL;
    if (!profile) return NULL;
    *is_running = profile->index.cut_ticks != UINT64_MAX;
    options.at = (struct instant){INSTANT_BEFORE_END, 0};
    struct result *result = analyse(profile, view->store, &options, error);
    profile_free(profile);
    return result;
}

bool live_view_write(struct live_view *view, const struct live_request *request, FILE *out, GError **error) {
    const struct report_format *format = report_format_find(request->format);
    bool is_whole = format->needs_history;
    struct result *result = read_run(view,
                                     (struct analysis_options){.last_ns = request->last_ns,
                                                               .with_history = is_whole,
                                                               .with_resident = is_whole,
                                                               .with_retainers = is_whole},
                                     &(bool){0}, error);
    if (!result) return false;
    g_autofree char *filters =
        request->last_ns ? g_strdup_printf("--from -%" G_GUINT64_FORMAT "ns --at end", request->last_ns)
                         : g_strdup("--at end");
    format->write(result,
                  &(struct report_options){.metric = request->metric,
                                           .may_switch = true,
                                           .no_source = request->no_source,
                                           .profile = view->folder,
                                           .filters = filters},
                  out);
    result_free(result);
    return true;
}

static char *describe(const struct frame *frame) {
    g_autofree char *text = display_place(frame);
    return escape_terminal(text, NAME_CHARACTERS_MAX);
}

static char **heaviest_stack(const struct result *result, const struct frame *place) {
    const struct site *heaviest = NULL;
    for (guint i = 0; i < result->sites->len; i++) {
        const struct site *site = &g_array_index(result->sites, struct site, i);
        if (site_place(result, site) == place &&
            (!heaviest || site->value[METRIC_PEAK] > heaviest->value[METRIC_PEAK]))
            heaviest = site;
    }
    GPtrArray *frames = g_ptr_array_new();
    for (uint32_t id = heaviest ? heaviest->node : 0; id;) {
        const struct call_node *node = &g_array_index(result->nodes, struct call_node, id);
        g_ptr_array_add(frames, describe(&g_array_index(result->frames, struct frame, node->frame)));
        id = node->parent;
    }
    g_ptr_array_add(frames, NULL);
    return (char **)g_ptr_array_free(frames, FALSE);
}

static void site_deinit(void *data) {
    g_free(((struct glance_site *)data)->name);
    g_strfreev(((struct glance_site *)data)->stack);
}

static GArray *list_sites(const struct result *result) {
    g_autoptr(GArray) top = top_sites(result, METRIC_PEAK, SITES_MAX),
                      suspects = leak_suspects(result, SITES_MAX, NULL);
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct glance_site));
    g_array_set_clear_func(sites, site_deinit);
    for (guint i = 0; i < top->len; i++) {
        const struct top_site *each = &g_array_index(top, struct top_site, i);
        struct glance_site site = {describe(each->frame), heaviest_stack(result, each->frame), each->value, 0,
                                   each->is_estimate};
        for (guint s = 0; s < suspects->len; s++)
            if (g_array_index(suspects, struct suspect, s).frame == each->frame)
                site.bytes_per_second = (int64_t)g_array_index(suspects, struct suspect, s).bytes_per_second;
        g_array_append_val(sites, site);
    }
    return sites;
}

struct glance *live_view_glance(struct live_view *view, uint32_t pid, const char *thread, GError **error) {
    _Static_assert((int)GLANCE_STEPS == (int)HISTORY_STEPS, "a glance has the history's steps");
    bool is_running;
    struct result *result =
        read_run(view, (struct analysis_options){.pid = pid, .thread = thread, .with_history = true},
                 &is_running, error);
    if (!result) return NULL;
    struct glance *glance = g_new(struct glance, 1);
    *glance = (struct glance){
        .command = escape_terminal(result->command ? result->command : "", NAME_CHARACTERS_MAX),
        .is_running = is_running,
        .duration_ns = result->duration_ns,
        .live_bytes = result->total[METRIC_PEAK],
        .allocated_bytes = result->total[METRIC_ALLOCATED],
        .allocations = result->total[METRIC_ALLOCATIONS],
        .events_lost = result->quality.events_lost,
        .sites = list_sites(result)};
    for (int step = 0; step < HISTORY_STEPS; step++) {
        const struct moment *moment = &result->history->moments[step];
        glance->live[step] = moment->live[MEMORY_HEAP] + moment->live[MEMORY_MAPPED];
        glance->rss[step] = moment->rss;
    }
    result_free(result);
    return glance;
}

void glance_free(struct glance *glance) {
    g_free(glance->command);
    g_array_unref(glance->sites);
    g_free(glance);
}
