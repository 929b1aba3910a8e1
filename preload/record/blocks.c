#include "preload/record/blocks.h"

THREAD_LOCAL struct padded_request padded_request;

void heap_left_out(const void *block, size_t size) {
    if (process.is_running && !current_thread.depth && !scratch_blocks_add(block, size))
        record_event((struct event){.type = RECORD_UNCOUNTED, .address = (uint64_t)block, .size = size},
                     NULL);
}

void heap_resize_ended(struct resize resize, bool freed, void *block, size_t size,
                       const struct registers *caller) {
    if (resize.ticks && freed)
        record_event(
            (struct event){.type = RECORD_FREE, .ticks = resize.ticks, .address = (uint64_t)resize.old},
            NULL);
    else if (resize.ticks && process.settings.sample_bytes && !sampler_remember(resize.old))
        recorder_count_loss(LOSS_SAMPLE);
    heap_allocated(block, size, caller);
    current_thread.is_resizing = false;
}

void heap_freeing_range(const void *start, size_t size, uint64_t caller) {
    if (!heap_call_counts(caller)) return;
    if (process.settings.sample_bytes) sampler_forget_range(start, size);
    record_event((struct event){.type = RECORD_FREE_RANGE, .address = (uint64_t)start, .size = size}, NULL);
}
