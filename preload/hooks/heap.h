/* What every allocator hook does once it knows the block. */
#pragma once

#include "preload/hooks/next.h"
#include "preload/process/mappings.h"
#include "preload/record/recorder.h"
#include "preload/record/sampler.h"

/* C++ asks malloc for more than the program asked for, when that was 0 or no multiple of the alignment. */
struct padded_request {
    size_t padded, requested;
};

extern THREAD_LOCAL struct padded_request padded_request;

/* Whether a call from `caller` is the program's, and is to be recorded. */
INLINE bool heap_call_counts(uint64_t caller) {
    bool counts = recording();
    if (unlikely(range_holds(&loader_code, caller))) mappings_check_loader();
    return counts && !current_thread.in_allocator && !range_holds(&allocator_code, caller);
}

INLINE void *heap_allocated(void *block, size_t size, const struct registers *caller) {
    bool counts =
        heap_call_counts(caller->slot[REGISTER_PC]) && block && !current_thread.ignoring && !is_paused();
    if (unlikely(padded_request.padded)) {
        if (size == padded_request.padded) size = padded_request.requested;
        padded_request.padded = 0;
    }
    uint64_t mean = process.settings.sample_bytes;
    /* The entry stub counts down for every call, so a call that does not count must be able to use a pick up.
     */
    if ((mean && !sampler_picks(size, mean)) || unlikely(!counts)) return block;
    if (mean) sampler_remember(block);
    record_allocation(block, size, caller);
    return block;
}

INLINE bool heap_free_counts(const void *block, uint64_t caller) {
    return block && heap_call_counts(caller) && (!process.settings.sample_bytes || sampler_releases(block));
}

/* Call before the block goes back to the allocator, where another thread can get it. */
INLINE void heap_freeing(const void *block, uint64_t caller) {
    if (heap_free_counts(block, caller)) record_free(block);
}

/* A resize frees the old block only if it succeeds, but at the time when it began. */
struct resize {
    const void *old;
    uint64_t ticks; /* 0 if the free is not to be recorded */
};

INLINE struct resize heap_resizing(const void *block, const struct registers *caller) {
    return (struct resize){block, heap_free_counts(block, caller->slot[REGISTER_PC]) ? recorder_ticks() : 0};
}

void heap_resize_ended(struct resize resize, bool freed);
