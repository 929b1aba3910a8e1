/*
 * Finds the call that waits for a thread with no script frames. That is a call from a script which has said
 * that it waits, and which runs code of the same library or package as the thread. If calls from two places
 * do, there is no answer. It belongs to one thread, and borrows all that it is given.
 */
#pragma once

#include "symbolizer/analysis/checkpoint.h"
#include "symbolizer/unwind/decoder.h"

struct waits;

struct waits *waits_new(struct code_table *code, struct stack_table *stacks);
void waits_free(struct waits *waits);
/* The roster and the stacks must have come before. */
void waits_checkpoint(struct waits *waits, struct checkpoint *checkpoint);

/* For RECORD_WAIT_BEGUN and RECORD_WAIT_ENDED. */
void waits_apply(struct waits *waits, const struct profile_thread *thread, const struct decoded_event *event);
void waits_end_process(struct waits *waits, uint32_t process);

/* While there are any, `waits_find_call` must see every stack, of the waiting threads too. */
bool waits_are_open(const struct waits *waits);
/* Returns the stack of the call that waits for this one, or STACK_ROOT. */
uint32_t waits_find_call(struct waits *waits, const struct profile_thread *thread, uint32_t stack);
