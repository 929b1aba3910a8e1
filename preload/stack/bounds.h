/* Where the calling thread's own stack is. glibc's pthread_getattr_np would take a lock and allocate. */
#pragma once

#include "preload/process/process.h"

/* All three are 0 if the stack could not be found. */
struct stack_bounds {
    uint64_t floor;            /* the stack never reaches below this */
    uint64_t low;              /* from here up it is known to be readable */
    uint64_t top;              /* a multiple of the block size */
    struct range signal_stack; /* it can be an array on the thread's own stack, and is then no part of that */
};

/* Call once, on the first thread. */
void stack_bounds_init(void);
/* Leaves the signal stack as it is. */
void stack_bounds_find(struct stack_bounds *bounds);

bool stack_bounds_extend(struct stack_bounds *bounds, uint64_t address);

/* Whether everything from `address` to the top is the thread's own stack, and can be read. */
INLINE bool stack_bounds_hold(struct stack_bounds *bounds, uint64_t address) {
    return likely(!range_holds(&bounds->signal_stack, address)) &&
           (likely(address - bounds->low < bounds->top - bounds->low) ||
            stack_bounds_extend(bounds, address));
}
