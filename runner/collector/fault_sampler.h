/*
 * Samples the page faults of one process, with their registers and stacks, in the ranges whose blocks are not
 * seen. Containers often refuse perf_event_open, and it then gives nothing.
 */
#pragma once

#include "common/metadata.h"

struct fault_sampler;

struct fault_sampler *fault_sampler_new(uint32_t pid);
void fault_sampler_free(struct fault_sampler *sampler);

void fault_sampler_add_range(struct fault_sampler *sampler, uint64_t start, uint64_t end);

/* Follows new threads, and keeps a few of the faults since the last `fault_sampler_emit`. */
void fault_sampler_poll(struct fault_sampler *sampler);

/* Emits a METADATA_TOUCH for each, with the process and the time of `like`. */
void fault_sampler_emit(struct fault_sampler *sampler, const struct metadata *like,
                        void (*emit)(struct metadata *metadata, void *context), void *context);
