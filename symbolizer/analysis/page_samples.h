/* Reads the collector's samples of resident pages: which one a report is about, and what was resident then.
 */
#pragma once

#include "base/page_runs.h"
#include "symbolizer/analysis/page_ranges.h"
#include "symbolizer/analysis/windows.h"

/* All the run's samples that are wanted. `takes` has a flag for each process. */
struct sample_choice {
    const bool *takes;
    const GArray *windows;
    uint64_t earliest; /* the blocks of the samples before are not known */
    bool has_instant;  /* otherwise the highest is chosen, or the middle of a rest at that height */
    uint64_t instant;
};

/* Returns the ticks at which to join the pages to the blocks, or 0 if no sample fits. */
uint64_t page_samples_choose(const struct profile *profile, const struct sample_choice *choice);

bool page_samples_cover(const struct profile_process *process, uint64_t ticks);
/* The ticks of the last sample in which it had pages, or 0. */
uint64_t page_samples_last(const struct profile_process *process);

/*
 * Applies one of a process's `page_changes` to its resident ranges, whose `origin` becomes that index.
 * `count`, if given, hears of the bytes of each range that comes and, wrapped, of each that goes.
 */
void page_samples_apply(GTree *ranges, const struct profile_process *process, guint index,
                        void (*count)(uint32_t kind, uint64_t change, void *context), void *context);

struct resident_run {
    struct page_run run;
    size_t first_page; /* how many the runs before it hold */
    uint64_t appeared; /* the ticks of the sample that first had it */
};

struct resident_pages {
    GArray *runs; /* struct resident_run, in order of address */
    size_t count;
    unsigned page_bits;
};

void resident_pages_init(struct resident_pages *pages, const struct profile_process *process, uint64_t ticks);
void resident_pages_deinit(struct resident_pages *pages);

/* The first run that ends above `address`, or the end of the runs. */
const struct resident_run *resident_pages_from(const struct resident_pages *pages, uint64_t address);

static inline const struct resident_run *resident_pages_end(const struct resident_pages *pages) {
    return (const struct resident_run *)pages->runs->data + pages->runs->len;
}

/* How many of the bytes of a range are resident. */
uint64_t resident_pages_within(const struct resident_pages *pages, uint64_t start, uint64_t size);
