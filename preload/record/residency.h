/*
 * What the collector's view of the resident pages needs from inside the process: which anonymous memory is
 * memtrack's own, and a sample at the moments that reports ask about.
 */
#pragma once

#include "preload/record/recorder.h"

/* Call before memtrack maps anything. */
void residency_init(void);

/* Records memtrack's mappings since the last call. They are made where nothing can be recorded. */
void residency_put_own_ranges(struct writer *writer);

/* Has the collector watch for the first touch of these pages, whose blocks are not seen. */
void residency_note_unseen(const void *start, size_t size);

/* Has the collector sample now, unless the process has touched little since it last did. It waits briefly. */
void residency_await_sample(void);
