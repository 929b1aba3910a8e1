/*
 * musl has no unwind data, so a stack that starts inside it leads nowhere. A call into musl that may allocate
 * therefore notes its own registers, and what musl allocates meanwhile gets the stack of that call.
 */
#pragma once

#include "common/registers.h"
#include "preload/base.h"

HIDDEN long outer_call(void *function, long a, long b, long c, long d);

/* Calls a function of two pointers in that way, and on glibc directly. */
#define OUTER_CALL(function, a, b)                                                            \
    (ON_MUSL ? (__typeof__((function)(a, b)))outer_call(function, (long)(a), (long)(b), 0, 0) \
             : (function)(a, b))

/* The registers to take an allocation's stack from. */
const struct registers *outer_call_or(const struct registers *caller);

/* Call at start-up. */
void outer_call_init(void);
