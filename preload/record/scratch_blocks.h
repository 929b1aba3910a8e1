/*
 * A runtime can need millions of small blocks to build its graph, and frees nearly all of them again. So
 * while a thread builds one, its small blocks are only noted here, and just those that are left over are
 * recorded.
 */
#pragma once

#include "preload/record/word_map.h"

void scratch_blocks_begin(struct word_map *notes);
void scratch_blocks_end(void);

/* Both return false unless the block is one of those. */
bool scratch_blocks_add(const void *block, size_t size);
bool scratch_blocks_take(const void *block);
