/*
 * A new block still holds what was in its memory before, and a scan would take an old pointer there for a
 * live one. So with MEMTRACK_RETAINERS, the words of a new block that could be pointers are cleared.
 */
#pragma once

#include "preload/process/process.h"

/* Call at the start. */
void stale_words_prepare(void);
void stale_words_clear(void *start, size_t size);

/* For a block whose contents are not defined, or NULL. */
INLINE void *without_stale_words(void *block, size_t size) {
    if (unlikely(process.settings.retainers) && block) stale_words_clear(block, size);
    return block;
}

/* How much of a block a resize keeps at most; or SIZE_MAX. */
size_t stale_words_kept_by_resize(void *block);
