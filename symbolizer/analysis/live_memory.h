/* Applies events to the accounts: what each call allocates and frees, and what counts as leaked or temporary.
 */
#pragma once

#include "symbolizer/analysis/accounts.h"
#include "symbolizer/analysis/history_builder.h"
#include "symbolizer/analysis/live_blocks.h"
#include "symbolizer/analysis/page_ranges.h"
#include "symbolizer/analysis/replay.h"
#include "symbolizer/analysis/windows.h"

struct selection {
    bool memory[MEMORY_KIND_COUNT];
    const GArray *windows; /* struct window */
    bool above_start;      /* the peak is counted above what was live when the window began */
    bool (*takes_thread)(const struct profile_thread *thread, const void *context);
    const void *context;
};

struct live_memory;

struct process_memory {
    struct live_blocks blocks;
    GTree *pages; /* struct page_range */
};

/* `history_builder` may be NULL. */
struct live_memory *live_memory_new(struct accounts *accounts, struct history_builder *history_builder,
                                    const struct selection *selection, uint64_t sample_bytes);
void live_memory_free(struct live_memory *live_memory);
/* Its accounts and its history must have come before. */
void live_memory_checkpoint(struct live_memory *live_memory, struct checkpoint *checkpoint);

struct replay_listener live_memory_listener(struct live_memory *live_memory);
/* It lasts until the next event, or the next call for another process. */
const struct process_memory *live_memory_of(struct live_memory *live_memory, uint32_t process);
/* A sampled object that has a number, and no address. */
bool live_memory_find_object(const struct live_memory *live_memory, uint32_t process, uint64_t number,
                             struct live_block *out);
/* The site that mapped an address of the range, for shared memory in whichever process; or NO_SITE. */
uint32_t live_memory_mapper(const struct live_memory *live_memory, const struct page_range *range,
                            uint64_t address);
/* Makes what is live the peak, once the events up to `ticks` have been applied. */
void live_memory_fix_peak(struct live_memory *live_memory, uint64_t ticks);
/* Counts what is still live as leaked, and closes the accounts. */
void live_memory_finish(struct live_memory *live_memory);
