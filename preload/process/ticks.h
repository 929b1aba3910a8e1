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

INLINE uint64_t ticks_now(void) {
    return likely(process.clock == CLOCK_BY_COUNTER) ? arch_ticks() : ticks_without_counter();
}

/* Fails if the ticks are estimates. It makes no system call where the vDSO has the clock. */
bool ticks_clock_point(struct clock_point *out);
