#include "common/ring.h"

#include <string.h>

bool segment_read(const struct lane *lane, struct segment *segment, uint8_t *copy, struct segment_view *out) {
    for (;;) {
        uint64_t state = atomic_load_explicit(&segment->state, memory_order_acquire);
        if (segment_phase(state) == SEGMENT_FREE) return false;
        uint64_t committed = atomic_load_explicit(&segment->committed, memory_order_acquire);
        struct segment_view view = {state, segment->label, (uint32_t)committed, committed >> 32,
                                    segment->data};
        if (view.size > lane_capacity(lane)) return false;
        if (copy) view.data = memcpy(copy, view.data, view.size);

        /* If the copy saw a later use of the segment, the load below sees that it was freed. */
        atomic_thread_fence(memory_order_acquire);
        if (atomic_load_explicit(&segment->state, memory_order_relaxed) == state) {
            *out = view;
            return true;
        }
    }
}
