#include "preload/process/ticks.h"

static struct clock_point switched_at;
static double ticks_per_ns;
static _Atomic uint64_t last_estimate;

static uint64_t libc_ns(void) { return clock_ticks(false); }

bool ticks_clock_point(struct clock_point *out) {
    if (process.clock == CLOCK_BY_ESTIMATE) return false;
    *out = clock_point_by(process.clock == CLOCK_BY_COUNTER, libc_ns);
    return true;
}

void ticks_switch_to_estimates(void) {
    if (!ticks_clock_point(&switched_at)) return;
    struct clock_point origin = process.run.control->origin;
    bool has_rate = process.clock == CLOCK_BY_COUNTER && switched_at.ns > origin.ns;
    ticks_per_ns =
        has_rate ? (double)(switched_at.ticks - origin.ticks) / (double)(switched_at.ns - origin.ns) : 1;
    last_estimate = ticks_now();
    process.clock = CLOCK_BY_ESTIMATE;
}

uint64_t ticks_without_counter(void) {
    if (process.clock != CLOCK_BY_ESTIMATE) return libc_ns();
    uint64_t ns = clock_kernel_ns();
    if (!ns) ns = sys_coarse_ns();
    uint64_t elapsed = ns > switched_at.ns ? ns - switched_at.ns : 0;
    uint64_t estimate = switched_at.ticks + (uint64_t)((double)elapsed * ticks_per_ns), last = last_estimate,
             next;
    do {
        next = estimate > last ? estimate : last + 1;
    } while (!atomic_compare_exchange_weak(&last_estimate, &last, next));
    return next;
}
