/* Divides the resident pages of one process among the sites and the remainders, as docs/resident.md
 * describes. */
#pragma once

#include "symbolizer/analysis/fault_stacks.h"
#include "symbolizer/analysis/first_touch.h"
#include "symbolizer/analysis/live_memory.h"
#include "symbolizer/analysis/page_samples.h"

struct resident_request {
    const struct profile *profile;
    struct sample_choice choice;
    const struct selection *selection;
    bool has_all_blocks; /* no filter leaves out some of a process's, so a page can be divided among them */
    bool has_remainders; /* nor any other memory */
    bool has_one_process;
    struct accounts *accounts;
    struct live_memory *live_memory;
    struct code_table *code;
    struct stack_table *stacks;
};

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
