/*
 * Joins the newest scan of each process to the blocks and objects that were live then. It listens before all
 * others, because it can need events from beyond the last region, which they must not see.
 */
#pragma once

#include "symbolizer/analysis/live_memory.h"
#include "symbolizer/analysis/namer.h"

/* Follows "because"; or NULL if the run has every block. */
static inline const char *why_blocks_are_unknown(const struct run_control *control) {
    if (control->attachment) return "memtrack was attached, so the blocks from before that are unknown";
    if (control->max_size) return "the run has a limit on its size, so a scan does not know its older blocks";
    return control->sample_bytes ? "the run was sampled, so the blocks that were not sampled are unknown"
                                 : NULL;
}

struct retention;

/* `pid` may be 0. Scans after the ticks `until` are left out. */
struct retention *retention_new(const struct profile *profile, uint32_t pid, uint64_t until,
                                struct live_memory *live_memory, struct replay_listener next);
void retention_free(struct retention *retention);
struct replay_listener retention_listener(struct retention *retention);

/* The ticks of the next scan, or UINT64_MAX. Call `retention_join` once the events up to them have come. */
uint64_t retention_instant(const struct retention *retention);
void retention_join(struct retention *retention);

/* From now on, events only tell which blocks have gone, and reach no other listener. */
void retention_look_beyond(struct retention *retention);

/* Fills in the result's paths and its `lost`, once its stacks have names. */
void retention_finish(struct retention *retention, struct result *result, struct namer *namer);
