/*
 * An interpreted frame has a word that says which bytecode is running. The stack's capture keeps that word.
 *
 * The interpreter sets it before a call, but not before it allocates an object by itself. The true position
 * is then among the registers that the bytecode's handler has saved, and is put in the word while a sample is
 * taken.
 */
#pragma once

#include "common/registers.h"

/* Call on an isolate's thread before its first event, if V8's layout is known. */
void v8_interpreter_begin_isolate(void);

struct v8_stale_position {
    uint64_t *slot; /* NULL if nothing was changed */
    uint64_t word;
};

/* Call from V8's allocator, and restore before returning to it. */
struct v8_stale_position v8_interpreter_update_position(const void *isolate, const struct registers *caller);

static inline void v8_interpreter_restore_position(struct v8_stale_position stale) {
    if (stale.slot) *stale.slot = stale.word;
}
