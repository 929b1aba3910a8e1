#include "preload/process/ticks.h"

enum { LEAST_PATIENCE = 4 * HELD_TICKS, MOST_PATIENCE = 4096 * HELD_TICKS };

THREAD_LOCAL struct held_time held_time;
static atomic_bool keeps_exact;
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

/* Each claim makes all threads fetch the mark again, so a thread whose claims end soon makes fewer. */
void ticks_contend(uint64_t now) {
    struct run_control *control = process.run.control;
    if (control->sole_thread) return run_end_held_time(control);
    uint64_t patience =
        now - held_time.next_claim < held_time.patience ? 2 * held_time.patience : LEAST_PATIENCE;
    if (patience > MOST_PATIENCE) patience = MOST_PATIENCE;
    held_time = (struct held_time){0, UINT64_MAX, now + patience, patience};
    if (keeps_exact || process.clock != CLOCK_BY_COUNTER ||
        !atomic_compare_exchange_strong(&control->sole_thread, &(uint64_t){0}, ticks_own_mark()))
        return;
    /* Another processor can read its clock a moment after it has seen no mark. */
    arch_ticks_fence();
    held_time.not_before = ticks_read() + HELD_TICKS;
}

void ticks_keep_exact(void) {
    if (!atomic_exchange(&keeps_exact, true) && process.run.control) run_end_held_time(process.run.control);
}
