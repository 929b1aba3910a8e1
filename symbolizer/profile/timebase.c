#include "symbolizer/profile/timebase.h"

#include "base/order.h"

/* Points closer than this would let their jitter into the slope. */
enum { SPACING_NS = 50000 };

DEFINE_ORDER(by_ticks, struct clock_point, ticks)

void timebase_init(struct timebase *timebase, struct clock_point origin, bool use_counter, GArray *points) {
    g_array_sort(points, by_ticks);
    timebase->points = g_array_new(FALSE, FALSE, sizeof origin);
    struct clock_point last = use_counter ? origin : (struct clock_point){origin.ns, origin.ns};
    g_array_append_val(timebase->points, last);
    for (guint i = 0; use_counter && i < points->len; i++) {
        struct clock_point point = g_array_index(points, struct clock_point, i);
        if (point.ticks <= last.ticks || point.ns <= last.ns || point.ns - last.ns < SPACING_NS) continue;
        g_array_append_val(timebase->points, point);
        last = point;
    }
    g_array_unref(points);
}

void timebase_deinit(struct timebase *timebase) { g_array_unref(timebase->points); }

static uint64_t coordinate(const struct clock_point *point, bool ticks) {
    return ticks ? point->ticks : point->ns;
}

static uint64_t convert(const struct timebase *timebase, uint64_t value, bool from_ticks) {
    if (!value || value == UINT64_MAX) return value;
    const struct clock_point *points = (const struct clock_point *)timebase->points->data;
    size_t count = timebase->points->len, low = 0, high = count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(coordinate(&points[middle], from_ticks) <= value ? &low : &high) = middle;
    }
    /* Past the last point, the slope is that of the whole run. */
    const struct clock_point *base = &points[low], *a = high < count ? base : points,
                             *b = &points[MIN(high, count - 1)];
    long double slope = a == b ? 1
                               : (long double)(coordinate(b, !from_ticks) - coordinate(a, !from_ticks)) /
                                     (coordinate(b, from_ticks) - coordinate(a, from_ticks));
    long double result =
        coordinate(base, !from_ticks) + ((long double)value - coordinate(base, from_ticks)) * slope;
    return result < 1 ? 1 : result >= 0x1p63L ? UINT64_C(1) << 63 : (uint64_t)result;
}

uint64_t timebase_ns(const struct timebase *timebase, uint64_t ticks) {
    return convert(timebase, ticks, true);
}
uint64_t timebase_ticks(const struct timebase *timebase, uint64_t ns) { return convert(timebase, ns, false); }
