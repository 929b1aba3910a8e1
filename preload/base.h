/* Small things that the whole preload uses. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/sys.h"

#define EXPORT __attribute__((visibility("default")))
/* On a declaration, it saves a load from the global offset table. */
#define HIDDEN __attribute__((visibility("hidden")))
#define INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* The other TLS models can call malloc. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define RETURN_ADDRESS() ((uint64_t)__builtin_return_address(0))

struct range {
    uint64_t start, size;
};

INLINE bool range_holds(const struct range *range, uint64_t address) {
    return address - range->start < range->size;
}

/* For rare, short work. A forked child must reset it. */
INLINE void spin_lock(atomic_bool *lock) {
    while (atomic_exchange_explicit(lock, true, memory_order_acquire)) sys_sleep_us(20);
}

INLINE void spin_unlock(atomic_bool *lock) { atomic_store_explicit(lock, false, memory_order_release); }
