/*
 * The stacks that the collector has unwound, each once and as addresses. Folded events refer to them by
 * number.
 *
 * A chunk of them holds some places and some nodes, each part after the number of its first and their count.
 * A place is a process, an address and a time, which together name code in a file. With process 0 it is
 * generated code or a script's name, and each event looks it up for itself. The nodes follow as three
 * columns: how far back the parent is, or 0 for the root; the place plus STORED_MARKERS, or a marker from
 * MARKER_FIRST; and the line. All numbers are LEB128.
 */
#pragma once

#include "symbolizer/unwind/code.h"
#include "symbolizer/unwind/stack_table.h"

enum { STORED_MARKERS = 32 };

/* What the collector has stored of its tables. When it starts new tables, their numbers go on from the old
 * ones'. */
struct stack_store {
    uint32_t first_place, first_stack; /* added to the ids in the tables */
    uint32_t places, stacks;           /* of the tables, without the root */
};

/* Writes some of what is new into `out`, and returns how far that gets. `out` is left empty if nothing is
 * new. */
struct stack_store folded_stacks_write(struct stack_store stored, const struct code_table *code,
                                       const struct stack_table *stacks, GByteArray *out);

/* Those of a profile. Thread-safe. */
struct folded_stacks;

struct folded_stacks *folded_stacks_new(const struct profile *profile);
void folded_stacks_free(struct folded_stacks *folded);

/* Finds the stacks that the numbers stand for. It belongs to one thread. */
struct unfolder;

struct unfolder *unfolder_new(struct folded_stacks *folded, struct code_table *code,
                              struct stack_table *stacks);
void unfolder_free(struct unfolder *unfolder);
uint32_t unfold(struct unfolder *unfolder, uint32_t number, const struct profile_process *process,
                uint64_t ticks);
