/* The processor's own clock, and the ELF machine that this build records. */
#pragma once

#include <elf.h>
#include <stdint.h>

#if defined(__x86_64__)
#define ARCH_MACHINE EM_X86_64
/* While the kernel keeps time with this source, it is steady and agrees between processors. */
#define ARCH_CLOCK_SOURCE "tsc\n"
enum { HELD_TICKS = 1 << 14 }; /* about 0.1 ms */

/* The lowest bits would only be noise to compress: a block takes longer to pass from one thread to another.
 */
static inline uint64_t arch_ticks(void) { return __builtin_ia32_rdtsc() >> 4; }

/* Keeps the next reading from running ahead of earlier instructions. */
static inline void arch_ticks_fence(void) { __builtin_ia32_lfence(); }
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#define ARCH_MACHINE EM_AARCH64
#define ARCH_CLOCK_SOURCE "arch_sys_counter\n"
enum { HELD_TICKS = 1 << 12 }; /* from 4 to 170 microseconds */

/* The counter may run at only 24 MHz, so no bit is dropped. Without the barrier it can be read far too early.
 */
static inline uint64_t arch_ticks(void) {
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static inline void arch_ticks_fence(void) { __asm__ volatile("dsb ishld" ::: "memory"); }
#else
#error "memtrack does not support this architecture"
#endif
