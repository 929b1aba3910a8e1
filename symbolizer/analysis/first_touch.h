/*
 * Estimates which call first touched the pages of a reservation whose blocks are not seen. The pages appeared
 * between two samples, and the estimate is the call from a script that spent the most of that time in the
 * library that mapped them. It follows one process, and borrows all that it is given.
 */
#pragma once

#include "symbolizer/analysis/page_samples.h"
#include "symbolizer/analysis/running_code.h"
#include "symbolizer/unwind/decoder.h"

struct first_touch;

struct toucher {
    uint32_t stack; /* STACK_ROOT if none is known */
    const struct profile_thread *thread;
    uint64_t ticks; /* at which it ran */
};

/* It keeps only what explains `pages`. */
struct first_touch *first_touch_new(struct running_codes *codes, const struct profile_process *process,
                                    const struct resident_pages *pages);
void first_touch_free(struct first_touch *touch);

/* Takes any event of the process. */
void first_touch_note(struct first_touch *touch, const struct profile_thread *thread,
                      const struct decoded_event *event);

/* For pages that `appeared` then, in a reservation that the stack `mapper` made. Call after the last event.
 */
struct toucher first_touch_find(struct first_touch *touch, uint32_t mapper, uint64_t appeared);
