/* Has the collector sample the resident pages at the moments that reports ask about. */
#pragma once

#include "preload/record/recorder.h"

/* Has the collector watch for the first touch of these pages, whose blocks are not seen. */
void residency_note_unseen(const void *start, size_t size);

/* Has the collector sample now, unless the process has touched little since it last did. It waits briefly. */
void residency_await_sample(void);
