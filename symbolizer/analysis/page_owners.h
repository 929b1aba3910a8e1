/* Divides the resident pages of one process among the sites and the remainders, as docs/resident.md
 * describes. */
#pragma once

#include "symbolizer/analysis/fault_stacks.h"
#include "symbolizer/analysis/first_touch.h"
#include "symbolizer/analysis/resident.h"

/* What is gathered for a process on the way to the instant. */
struct resident_process {
    const struct profile_process *process;
    struct resident_pages pages;       /* `runs` is NULL if it has none then */
    struct live_blocks inherited;      /* from before its fork, and not freed by it */
    struct first_touch *touch;         /* NULL until it has a reservation */
    struct fault_stacks *fault_stacks; /* the run's */
    bool has_heirs;                    /* a process with pages descends from it by forks */

    /* The outcome. */
    uint64_t total, free_outside_libc;
    GHashTable *remainders; /* from a label to its bytes */
};

/* Adds to the sites' metric and to `parts`, and fills in the outcome. */
void page_owners_divide(const struct resident_request *request, struct resident_process *process,
                        uint64_t parts[RESIDENT_PARTS]);
