/* Turns chunks into events that have their stacks. A decoder belongs to one thread. */
#pragma once

#include "symbolizer/unwind/walker.h"

struct decoded_event {
    uint64_t ticks, address, size;
    uint32_t stack;
    uint8_t type; /* enum record_type */
    uint8_t use;  /* enum page_use */
};

/* Consecutive events of one thread. It is never empty. */
struct event_span {
    uint32_t process, thread;
    size_t end; /* the index after its last event */
};

/* What one chunk decodes to, together with the chunks that continue it. */
struct batch {
    struct decoded_event *events;
    size_t count, capacity;
    GArray *spans;
    uint64_t damaged_chunks, lost_events;
};

struct decoder;

struct decoder *decoder_new(const struct profile *profile, struct code_table *code,
                            struct stack_table *stacks, struct walker_options options);
void decoder_free(struct decoder *decoder);

/* Decodes the chunks in [first, end). */
void decoder_run(struct decoder *decoder, const struct chunk *first, const struct chunk *end,
                 struct batch *out);
void batch_deinit(struct batch *batch);
