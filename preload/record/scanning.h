/* This process's side of a scan, as common/scan.h describes it. */
#pragma once

#include "preload/record/object_graph.h"

/* One heap of a runtime. */
struct holder {
    struct scan_holder shown; /* comes first */
    /* Gets `scanning_hold` called on a thread that may walk the heap. It is called on another. */
    void (*ask)(struct holder *holder);
    bool holds_asker; /* `ask` calls it itself. One such holder can be added */
    void (*build)(struct holder *holder, struct object_graph *graph);
};

/* Call at the start, and in a forked child. */
void scanning_prepare(void);

void scanning_add_holder(struct holder *holder);
void scanning_remove_holder(struct holder *holder);

/* If a scanner is asking: builds the graph, and waits until it has been read. */
void scanning_hold(struct holder *holder);

/*
 * With MEMTRACK_RETAINERS, has the process scanned, and waits for that. Only the first call counts. `own` is
 * the holder that this thread can serve now. With NULL, no runtime's heap is walked.
 */
void scanning_at_exit(struct holder *own);
bool scanning_is_at_exit(void);
