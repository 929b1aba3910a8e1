#include "runner/live/rates.h"

#include "base/order.h"
#include "common/sys.h"

/* Long enough to even out garbage, and short enough for a new leak to stand out. */
enum { WINDOW_SECONDS = 5 };

struct timed_glance {
    struct glance *glance;
    uint64_t ns;
};

static void timed_glance_free(void *data) {
    glance_free(((struct timed_glance *)data)->glance);
    g_free(data);
}

static uint64_t bytes_in(const struct glance *glance, const char *name) {
    for (guint i = 0; i < glance->sites->len; i++)
        if (!strcmp(g_array_index(glance->sites, struct glance_site, i).name, name))
            return g_array_index(glance->sites, struct glance_site, i).bytes;
    return 0;
}

void rates_add(struct rates *rates, struct glance *glance, uint64_t now_ns) {
    const struct timed_glance *oldest;
    while ((oldest = g_queue_peek_head(&rates->glances)) && rates->glances.length > 1 &&
           now_ns - oldest->ns > (uint64_t)WINDOW_SECONDS * NS_PER_SECOND)
        timed_glance_free(g_queue_pop_head(&rates->glances));
    for (guint i = 0; oldest && now_ns > oldest->ns && i < glance->sites->len; i++) {
        struct glance_site *site = &g_array_index(glance->sites, struct glance_site, i);
        double change = (double)site->bytes - (double)bytes_in(oldest->glance, site->name);
        site->bytes_per_second = (int64_t)(change * NS_PER_SECOND / (double)(now_ns - oldest->ns));
    }
    g_queue_push_tail(&rates->glances, g_memdup2(&(struct timed_glance){glance, now_ns}, sizeof *oldest));
}

void rates_clear(struct rates *rates) { g_queue_clear_full(&rates->glances, timed_glance_free); }

static int compare_sites(const void *left, const void *right, void *by_growth) {
    const struct glance_site *a = left, *b = right;
    return by_growth && a->bytes_per_second != b->bytes_per_second
               ? ORDER(b->bytes_per_second, a->bytes_per_second)
               : ORDER(b->bytes, a->bytes);
}

void rates_sort(struct glance *glance, bool by_growth) {
    g_array_sort_with_data(glance->sites, compare_sites, GINT_TO_POINTER(by_growth));
}
