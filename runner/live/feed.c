#include "runner/live/feed.h"

#include "base/escape.h"

enum { REST_US = 500000, NS_PER_US = 1000 };

/* It rests for at least as long as it has worked. */
static void *take_glances(void *data) {
    struct feed *feed = data;
    g_mutex_lock(&feed->lock);
    while (!feed->is_over) {
        guint filter = feed->filter_serial;
        uint32_t pid = feed->pid;
        g_autofree char *thread = g_strdup(feed->thread_name);
        g_mutex_unlock(&feed->lock);
        g_autoptr(GError) error = NULL;
        gint64 began = g_get_monotonic_time();
        g_autoptr(Glance) glance = live_view_glance(feed->view, pid, thread, &error);
        gint64 now = g_get_monotonic_time(), until = now + MAX(REST_US, now - began);
        g_mutex_lock(&feed->lock);
        if (filter != feed->filter_serial) continue;
        g_free(feed->problem);
        feed->problem = error ? escape_terminal(error->message, ESCAPE_WHOLE) : NULL;
        if (glance)
            rates_add(&feed->rates, feed->glance = g_steal_pointer(&glance), (uint64_t)began * NS_PER_US);
        feed->serial++;
        g_cond_broadcast(&feed->changed);
        while (!feed->is_over && filter == feed->filter_serial &&
               g_cond_wait_until(&feed->changed, &feed->lock, until)) {
        }
    }
    g_mutex_unlock(&feed->lock);
    return NULL;
}

void feed_start(struct feed *feed, struct live_view *view, uint32_t pid, const char *thread) {
    *feed = (struct feed){.view = view, .pid = pid, .thread_name = g_strdup(thread)};
    feed->thread = g_thread_new("feed", take_glances, feed);
}

void feed_filter(struct feed *feed, uint32_t pid, const char *thread) {
    char *copy = g_strdup(thread);
    g_free(feed->thread_name);
    feed->thread_name = copy;
    feed->pid = pid;
    feed->filter_serial++;
    feed->glance = NULL;
    rates_clear(&feed->rates);
    g_cond_broadcast(&feed->changed);
}

void feed_stop(struct feed *feed) {
    g_mutex_lock(&feed->lock);
    feed->is_over = true;
    g_cond_broadcast(&feed->changed);
    g_mutex_unlock(&feed->lock);
    g_thread_join(feed->thread);
    rates_clear(&feed->rates);
    g_free(feed->thread_name);
    g_free(feed->problem);
}
