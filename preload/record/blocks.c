#include "preload/record/blocks.h"

THREAD_LOCAL struct padded_request padded_request;

void heap_resize_ended(struct resize resize, bool freed) {
    if (resize.ticks && freed)
        record_event(
            (struct event){.type = RECORD_FREE, .ticks = resize.ticks, .address = (uint64_t)resize.old},
            NULL);
    else if (resize.ticks && process.settings.sample_bytes && !sampler_remember(resize.old))
        recorder_count_loss(LOSS_SAMPLE);
}

void heap_freeing_range(const void *start, size_t size, uint64_t caller) {
    if (!heap_call_counts(caller)) return;
    if (process.settings.sample_bytes) sampler_forget_range(start, size);
    record_event((struct event){.type = RECORD_FREE_RANGE, .address = (uint64_t)start, .size = size}, NULL);
}
