/*
 * Samples the resident pages of a run's processes, and emits the changes. A page that several of them hold
 * counts in one. A cheap look at each process's counters decides whether a sample is needed: soon while
 * memory climbs to a new height, now and then while it moves, and never while it stands still.
 */
#pragma once

#include <stdbool.h>

#include "common/metadata.h"

struct page_sampler;
struct sampled_process;

/* `emit` stamps the records that have no time. `now` gives the run's ticks. */
struct page_sampler *page_sampler_new(void (*emit)(struct metadata *metadata, void *context),
                                      uint64_t (*now)(void *context), void *context);
void page_sampler_free(struct page_sampler *sampler);

/* Takes a metadata record of any kind, to learn of forks, and of pages whose blocks are not seen. */
void page_sampler_offer(struct page_sampler *sampler, const struct metadata *metadata);

/* `proc_id` is its name in /proc. */
struct sampled_process *page_sampler_add(struct page_sampler *sampler, uint32_t id, uint32_t proc_id);
void page_sampler_remove(struct sampled_process *process);

/* Samples if that is due, or asked for. Returns the nanoseconds until it should be called again. */
uint64_t page_sampler_poll(struct page_sampler *sampler, bool is_asked);
