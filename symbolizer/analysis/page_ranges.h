/* The mapped memory of one process, or the parts of one shared object, as ranges that do not overlap. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbolizer/analysis/checkpoint.h"

struct page_range {
    uint64_t start, end;
    struct charge charge;
    bool is_writable;
    /* Only resident memory needs these three. */
    uint32_t kind;   /* the enum page_use that it was mapped with */
    uint32_t origin; /* the site that mapped it, plus one, even where it does not count; or 0 */
    uint32_t stack;  /* that mapped it */
    /* Shared memory is charged in its object instead. */
    uint64_t object;    /* or 0 */
    uint64_t to_offset; /* what to add to an address for its offset in the object */
    uint32_t holders;   /* in an object's own ranges: how many writable mappings there are */
};

GTree *page_ranges_new(void);
/* A forked child has its parent's ranges, but they count only in the parent. */
GTree *page_ranges_inherit(GTree *parent);
/* The `known_ranges` of a process and its ancestors. Where two overlap, the later one holds. */
GTree *page_ranges_known(const struct profile_process *process);
void page_ranges_checkpoint(GTree *ranges, struct checkpoint *checkpoint);

/* The range must be free. */
void page_ranges_add(GTree *ranges, struct page_range range);
/* It replaces what it overlaps. */
void page_ranges_put(GTree *ranges, struct page_range range);
/* Removes what lies in [start, end), and appends those pieces to `out`. */
void page_ranges_take(GTree *ranges, uint64_t start, uint64_t end, GArray *out);
/* The next address above this one at which a range begins or ends, or UINT64_MAX. */
uint64_t page_ranges_next_edge(GTree *ranges, uint64_t address);
const struct page_range *page_ranges_find(GTree *ranges, uint64_t address);
