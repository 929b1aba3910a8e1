/*
 * Works out the metric `resident`: it picks one sample of the resident pages beforehand, and joins it to the
 * blocks and mappings when the replay has come that far. It stands between a replay and the live memory,
 * since it must see forks and calls on the way there. It belongs to one thread, borrows all that it is given,
 * and has no checkpoint.
 */
#pragma once

#include "symbolizer/analysis/page_owners.h"

struct resident;

struct resident *resident_new(const struct resident_request *request, struct replay_listener next);
void resident_free(struct resident *resident);

struct replay_listener resident_listener(struct resident *resident);

/* When `resident_join` is due; UINT64_MAX after that, or if there is no sample. */
uint64_t resident_instant(const struct resident *resident);
void resident_join(struct resident *resident);

/* Fills in `result->resident`, and the processes' totals. `index_of` gives each process's index in the
 * result. */
void resident_finish(struct resident *resident, const uint32_t *index_of, struct result *result);
