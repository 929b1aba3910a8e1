/*
 * Events are stamped in ticks: the processor's counter where the kernel trusts it, as that is cheaper to
 * read, and otherwise CLOCK_MONOTONIC nanoseconds. Clock points tie the two together.
 */
#pragma once

#include <stdbool.h>

#include "common/arch/ticks.h"
#include "common/sys.h"

struct clock_point {
    uint64_t ticks, ns;
};

static inline uint64_t clock_ticks(bool use_counter) {
    if (__builtin_expect(use_counter, 1)) return arch_ticks();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return timespec_ns(now);
}

static inline uint64_t clock_ms(void) { return clock_ticks(false) / NS_PER_MS; }

/* Of a few readings, takes the one that was least disturbed. */
static inline struct clock_point clock_point_by(bool use_counter, uint64_t (*read_ns)(void)) {
    struct clock_point point = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = clock_ticks(use_counter), ns = read_ns();
        uint64_t width = clock_ticks(use_counter) - before;
        if (width >= narrowest) continue;
        narrowest = width;
        point = (struct clock_point){before + width / 2, ns};
    }
    return point;
}

static inline uint64_t clock_kernel_ns(void) { return sys_clock_ns(CLOCK_MONOTONIC); }

/* It asks the kernel itself, past anything that interposes libc's clock. */
static inline struct clock_point clock_point_now(bool use_counter) {
    return clock_point_by(use_counter, clock_kernel_ns);
}
