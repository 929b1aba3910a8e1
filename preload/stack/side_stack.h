/*
 * Captures a stack that is not the thread's own: a coroutine's, or an alternate signal stack. Its end is not
 * known and may be a guard page, so the kernel does the reading. Nothing of it is remembered.
 */
#pragma once

#include "preload/stack/bounds.h"
#include "preload/stack/shadow.h"

struct side_stack_buffer {
    uint64_t words[2048];
};

void side_stack_init(void);

/*
 * Writes entries for at most `limit` bytes from `sp`, and returns their end or NULL. `*own_from` becomes the
 * lowest address in the thread's own stack that the side stack mentions, or 0: a signal frame leads there.
 */
uint8_t *side_stack_capture(uint64_t sp, uint64_t limit, struct stack_bounds *own,
                            struct side_stack_buffer *buffer, uint8_t *at, struct entry_sink *sink,
                            uint64_t *own_from);
