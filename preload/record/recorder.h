/*
 * Records events and metadata for the calling thread. Every function is safe in a signal handler: a handler
 * that interrupts a record gets a ring of its own. None changes errno.
 */
#pragma once

#include <pthread.h>

#include "common/events.h"
#include "common/metadata.h"
#include "preload/process/process.h"
#include "preload/process/ticks.h"
#include "preload/stack/bounds.h"

enum { NESTING_MAX = 4 };

struct thread {
    uint32_t epoch;        /* the process's, once this thread has started in it */
    uint32_t depth;        /* records in progress */
    uint32_t ignoring;     /* not 0: heap allocations are memtrack's own, or the allocator's */
    uint32_t in_allocator; /* not 0: calls come from an allocator whose own blocks are recorded */
    uint32_t serial;
    bool has_closed_the_run;
    bool is_resizing; /* a block is recorded as freed, and the one that has its contents not yet */
    struct stack_bounds bounds;
    struct writer *writers[NESTING_MAX];
    uint64_t entered_at[NESTING_MAX]; /* stack addresses */
    uint64_t claim_again_ns;
    /* That reached `heap_allocated`, recorded or not. It is negated, or a scan would take it for a pointer.
     */
    uint64_t last_block;
};

extern THREAD_LOCAL struct thread current_thread;

void record_allocation(const void *block, size_t size, const struct registers *caller);
void record_free(const void *block);
/* For an event that needs its own time. `caller` is NULL if it has no stack. */
void record_event(struct event event, const struct registers *caller);

/* Fills in the process, and the time unless it is set. */
void record_metadata(struct metadata *metadata);
/* The same from inside a capture. */
void recorder_put_metadata(struct writer *writer, struct metadata *metadata);
void record_warning_parts(const char *const *parts);
#define record_warning(...) record_warning_parts((const char *const[]){__VA_ARGS__, NULL})
/* `version` counts up to its first space. `code` is an address in the runtime's file, or NULL. */
void record_runtime(const char *name, const char *version, const void *code);
void record_clock(void);

/* The time for an event that is recorded after the real call, but takes effect before it. */
uint64_t recorder_stamp(void);
uint64_t recorder_stamp_for_block(void);
/* The same where that call can take long, and record events of its own. */
uint64_t recorder_stamp_for_later(void);

/* Gets what this thread needs for recording, while system calls are still allowed. */
void recorder_prepare_for_confinement(void);

void recorder_count_loss(enum loss_cause cause);

/* Ends recording in all the threads of this process, for good. */
void recorder_stop(void);

/* Says so on stderr, once for the run. */
void recorder_report_removal(void);

void recorder_after_fork(void);

/* Whether this thread has started to record in this process. */
INLINE bool recorder_has_thread(void) {
    return current_thread.epoch == atomic_load_explicit(process.epoch, memory_order_relaxed);
}
/* Makes it so, if the process records. */
bool recorder_start_thread(void);

INLINE bool is_paused(void) { return atomic_load_explicit(&process.pauses, memory_order_relaxed); }
