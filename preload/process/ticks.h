/*
 * The time of this process's events. A program can switch off the processor's counter for itself, which
 * breaks the vDSO's exact clock too, and it can forbid the system call. Ticks are then worked out from the
 * best clock that is left, and kept rising, so that the process's events stay in order.
 */
#pragma once

#include "preload/process/process.h"

/* Call while the usual clock can still be read. There is no way back. */
void ticks_switch_to_estimates(void);

uint64_t ticks_without_counter(void);

/*
 * Exact times would be most of a folded profile. They are needed only to order events between threads, so
 * while one thread of the run has the clock to itself, its small blocks share a time for up to HELD_TICKS.
 * Any other thread that reads the clock ends that, and so all events keep their true order.
 */
struct held_time {
    uint64_t ticks; /* or 0 */
    uint64_t not_before, next_claim, patience;
};

extern THREAD_LOCAL struct held_time held_time;

/* The mark is read after the clock, so a thread that misses a claim has a time from before that. */
INLINE uint64_t ticks_read(void) {
    uint64_t ticks = likely(process.clock == CLOCK_BY_COUNTER) ? arch_ticks() : ticks_without_counter();
    atomic_signal_fence(memory_order_seq_cst);
    return ticks;
}

INLINE uint64_t ticks_own_mark(void) { return (uint64_t)process.identity.id << 48 ^ (uint64_t)&held_time; }

/* The exact time. No later event of the run gets an earlier one. */
INLINE uint64_t ticks_now(void) {
    uint64_t ticks = ticks_read();
    struct run_control *control = process.run.control;
    held_time.ticks = 0;
    if (control && control->sole_thread && control->sole_thread != ticks_own_mark())
        run_end_held_time(control);
    return ticks;
}

void ticks_contend(uint64_t now);

/* For a heap block, in a thread's first ring. */
INLINE uint64_t ticks_for_block(void) {
    uint64_t now = ticks_read(),
             sole = atomic_load_explicit(&process.run.control->sole_thread, memory_order_relaxed);
    if (sole == ticks_own_mark()) {
        if (likely(now - held_time.ticks < HELD_TICKS)) return held_time.ticks;
        if (now > held_time.not_before) held_time.ticks = now;
    } else if (unlikely(sole || now >= held_time.next_claim)) {
        ticks_contend(now);
    }
    return now;
}

/* For a process whose events must fall on the right side of times that others take, as those in a jitdump. */
void ticks_keep_exact(void);

/* Fails if the ticks are estimates. It makes no system call where the vDSO has the clock. */
bool ticks_clock_point(struct clock_point *out);
