/* What every allocator hook does once it knows the block. */
#pragma once

#include "preload/process/allocator_libraries.h"
#include "preload/record/mappings.h"
#include "preload/record/sampler.h"
#include "preload/record/scratch_blocks.h"
#include "preload/record/start.h"

/* C++ asks malloc for more than the program asked for, when that was 0 or no multiple of the alignment. */
struct padded_request {
    size_t padded, requested;
};

extern THREAD_LOCAL struct padded_request padded_request;

/* Whether a call is to be recorded. An allocator's own frees are, as the block may be the program's. */
INLINE bool heap_call_counts(uint64_t caller) {
    bool counts = recording();
    if (unlikely(range_holds(&loader_code, caller))) mappings_check_loader();
    return counts && !current_thread.in_allocator;
}

void heap_left_out(const void *block, size_t size);

INLINE void *heap_allocated(void *block, size_t size, const struct registers *caller) {
    uint64_t pc = caller->slot[REGISTER_PC];
    bool is_block = heap_call_counts(pc) && block && !in_allocator_library(pc);
    bool counts = is_block && !current_thread.ignoring && !is_paused();
    if (unlikely(padded_request.padded)) {
        if (size == padded_request.padded) size = padded_request.requested;
        padded_request.padded = 0;
    }
    current_thread.last_block = -(uint64_t)block;
    uint64_t mean = process.settings.sample_bytes;
    /* The entry stub counts down for every call, so even one that does not count can use a pick up. */
    bool is_picked = !mean || sampler_picks(size, mean);
    /* The loader begins each object with a calloc, which is always seen. */
    if (mean && unlikely(range_holds(&loader_code, pc))) sampler_watch(block);
    if (unlikely(!counts) && is_block && !mean) heap_left_out(block, size);
    if (!is_picked || unlikely(!counts)) return block;
    if (ON_MUSL) mappings_catch_up();
    /* A block that is not remembered would show as leaked. */
    if (mean && unlikely(!sampler_remember(block)))
        recorder_count_loss(LOSS_SAMPLE);
    else
        record_allocation(block, size, caller);
    return block;
}

INLINE bool heap_free_counts(const void *block, uint64_t caller) {
    if (unlikely(current_thread.ignoring) && scratch_blocks_take(block)) return false;
    return block && heap_call_counts(caller) && (!process.settings.sample_bytes || sampler_releases(block));
}

/* Call before the block goes back to the allocator, where another thread can get it. */
INLINE void heap_freeing(const void *block, uint64_t caller) {
    if (heap_free_counts(block, caller)) record_free(block);
}

/* Tells whether another allocator has passed a call on to one that is hooked. Only sampling counts bytes
 * down. */
struct malloc_trace {
    int64_t bytes_left;
};

INLINE struct malloc_trace malloc_trace_begin(void) {
    current_thread.last_block = 0;
    return (struct malloc_trace){sampler_bytes_left};
}

INLINE bool malloc_trace_has(struct malloc_trace trace, const void *block) {
    /* A debugging allocator puts a header first. */
    enum { HEADER_BYTES_MAX = 16 };
    return (uint64_t)block + current_thread.last_block <= HEADER_BYTES_MAX ||
           (!current_thread.last_block && trace.bytes_left != sampler_bytes_left);
}

/* For all the blocks that start in a range. */
void heap_freeing_range(const void *start, size_t size, uint64_t caller);

/* A resize frees the old block only if it succeeds, but at the time when it began. */
struct resize {
    const void *old;
    uint64_t ticks; /* 0 if the free is not to be recorded */
};

INLINE struct resize heap_resizing(const void *block, const struct registers *caller) {
    current_thread.is_resizing = true;
    return (struct resize){
        block, heap_free_counts(block, caller->slot[REGISTER_PC]) ? recorder_stamp_for_block() : 0};
}

/* `block` is the new one, or NULL. */
void heap_resize_ended(struct resize resize, bool freed, void *block, size_t size,
                       const struct registers *caller);

/* Ends a resize by realloc's rules. For no bytes mimalloc returns a block, which does not count. */
INLINE void *heap_resized(struct resize resize, void *block, size_t size, const struct registers *caller) {
    heap_resize_ended(resize, block || !size, resize.old && !size ? NULL : block, size, caller);
    return block;
}
