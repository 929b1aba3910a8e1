/*
 * The resident pages of a process, as runs of like pages in order of address, and the changes from one such
 * list to the next. A piece of changes is a series of three varints: the pages from the end of the change
 * before, or from address 0; the pages that change; and their `kind`.
 */
#pragma once

#include <glib.h>

#include "common/cursor.h"

/* As the kernel's list of mappings shows them. */
enum page_class {
    CLASS_ABSENT, /* not resident, memtrack's own, or counted in another process */
    CLASS_ANONYMOUS,
    CLASS_BREAK, /* the heap that brk moves */
    CLASS_ARENA, /* one of glibc's heaps for threads */
    CLASS_STACK,
    CLASS_CODE, /* anonymous and executable */
    CLASS_FILE, /* also what a process has written to its copy of one, and the zeroed data behind it */
    CLASS_COUNT,
    CLASS_BITS = 4,
};

struct page_run {
    uint64_t start, end;
    uint32_t kind; /* an enum page_class, and above that the number of a file */
};

static inline enum page_class page_class_of(uint32_t kind) { return kind & ((1 << CLASS_BITS) - 1); }
static inline uint32_t page_file_of(uint32_t kind) { return kind >> CLASS_BITS; }

/* `run` must lie above the others. It is joined to the last where it can be, and left out if it is empty. */
void page_runs_add(GArray *runs, struct page_run run);
uint64_t page_runs_bytes(const GArray *runs);

/* Calls `take` with pieces of at most `piece_bytes`, and not at all if the lists are equal. */
void page_runs_write_changes(const GArray *before, const GArray *after, unsigned page_bits,
                             size_t piece_bytes,
                             void (*take)(const uint8_t *piece, size_t size, void *context), void *context);

/* `change` must be the one before, or zeroed. Returns false at the end of the piece, and at damage. */
bool page_runs_read_change(struct cursor *piece, unsigned page_bits, struct page_run *change);
