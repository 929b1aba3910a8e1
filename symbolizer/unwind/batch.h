/* Events that have their stacks. */
#pragma once

#include <glib.h>

#include "common/events.h"

enum { BATCH_EVENTS_MAX = 1 << 22 };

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

static inline void batch_add(struct batch *batch, struct decoded_event event) {
    if (G_UNLIKELY(batch->count == batch->capacity))
        batch->events = g_renew(struct decoded_event, batch->events, batch->capacity *= 2);
    batch->events[batch->count++] = event;
}

static inline void batch_deinit(struct batch *batch) {
    g_clear_pointer(&batch->events, g_free);
    g_clear_pointer(&batch->spans, g_array_unref);
}
