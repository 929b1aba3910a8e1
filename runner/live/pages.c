#include "runner/live/pages.h"

#include <inttypes.h>
#include <microhttpd.h>

#include "common/sys.h"

enum { SECONDS_MAX = 300 };

static const struct route {
    const char *path, *type, *format; /* without a format, the figures for Prometheus */
    enum metric metric;
} routes[] = {
    {"/", "text/html; charset=utf-8", "html", METRIC_PEAK},
    {"/debug/pprof/heap", "application/octet-stream", "pprof", METRIC_PEAK},
    {"/debug/pprof/allocs", "application/octet-stream", "pprof", METRIC_ALLOCATED},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", NULL, METRIC_PEAK},
};

struct page page_of_error(unsigned status, const char *text) {
    return (struct page){status, "text/plain; charset=utf-8", g_strconcat(text, "\n", NULL),
                         strlen(text) + 1};
}

static void write_figure(FILE *out, const char *name, uint64_t value, const char *help) {
    fprintf(out, "# HELP memtrack_%s %s\n# TYPE memtrack_%s %s\nmemtrack_%s %" PRIu64 "\n", name, help, name,
            g_str_has_suffix(name, "_total") ? "counter" : "gauge", name, value);
}

static bool write_figures(struct live_view *view, FILE *out, GError **error) {
    g_autoptr(Glance) glance = live_view_glance(view, 0, NULL, error);
    if (!glance) return false;
    write_figure(out, "recording", glance->is_running, "1 while the program is being recorded.");
    write_figure(out, "live_bytes", glance->live_bytes, "Heap and mapped bytes that are live now.");
    if (glance->rss[GLANCE_STEPS - 1])
        write_figure(out, "rss_bytes", glance->rss[GLANCE_STEPS - 1], "The sum of the processes' RSS.");
    write_figure(out, "allocated_bytes_total", glance->allocated_bytes, "Bytes allocated.");
    write_figure(out, "allocations_total", glance->allocations, "Allocations made.");
    write_figure(out, "events_lost_total", glance->events_lost, "Events that could not be recorded.");
    return true;
}

static bool await_seconds(struct pages *pages, guint64 seconds) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pages->waiting);
    for (gint64 until = g_get_monotonic_time() + (gint64)seconds * G_TIME_SPAN_SECOND;
         !pages->is_closing && g_cond_wait_until(&pages->closing, &pages->waiting, until);) {
    }
    return !pages->is_closing;
}

void pages_close(struct pages *pages) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pages->waiting);
    pages->is_closing = true;
    g_cond_broadcast(&pages->closing);
}

struct page pages_get(struct pages *pages, const char *path, const char *seconds) {
    const struct route *route = routes;
    while (strcmp(route->path, path) != 0)
        if (++route == routes + G_N_ELEMENTS(routes))
            return page_of_error(MHD_HTTP_NOT_FOUND,
                                 "There are /, /debug/pprof/heap, /debug/pprof/allocs and /metrics.");
    guint64 wait = 0;
    if (seconds && !g_ascii_string_to_unsigned(seconds, 10, 1, SECONDS_MAX, &wait, NULL))
        return page_of_error(MHD_HTTP_BAD_REQUEST, "`seconds` must be a whole number from 1 to 300.");
    if (!await_seconds(pages, wait))
        return page_of_error(MHD_HTTP_SERVICE_UNAVAILABLE, "The server is ending.");

    struct page page = {MHD_HTTP_OK, route->type, NULL, 0};
    FILE *out = open_memstream(&page.body, &page.size);
    g_autoptr(GError) error = NULL;
    g_mutex_lock(&pages->lock);
    struct live_request request = {route->format, route->metric, wait * NS_PER_SECOND, pages->no_source};
    bool is_written = route->format ? live_view_write(pages->view, &request, out, &error)
                                    : write_figures(pages->view, out, &error);
    g_mutex_unlock(&pages->lock);
    fclose(out);
    if (is_written) return page;
    free(page.body);
    return page_of_error(MHD_HTTP_SERVICE_UNAVAILABLE, error->message);
}
