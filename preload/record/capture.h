/* Writes the stack of an event, in the way that MEMTRACK_UNWIND asks for. */
#pragma once

#include "preload/record/writer.h"

void capture_init(void);

/* Returns false if the ring could not take it all. */
bool capture_stack(struct writer *writer, struct stack_bounds *bounds, const struct registers *caller);

/* Makes room now for stacks of so many bytes. */
void capture_prepare(struct writer *writer, uint64_t bytes);
