/*
 * The search in breadth through a stopped process's blocks, which writes the forest as it goes. Any word that
 * points into a block keeps it. A block stays with the first path that comes to it, so callers bring the
 * roots that explain most first.
 */
#pragma once

#include "symbolizer/profile/scans.h"
#include "symbolizer/scan/globals.h"
#include "symbolizer/scan/heap_at.h"

struct reach {
    const struct capture *capture;
    const struct heap_at *heap;
    struct globals *globals;
    struct forest_writer *forest;
    uint32_t *block_steps, *object_steps; /* by index; 0 until it is reached */
    GArray *queue;                        /* the indices of blocks whose words are to be followed */
    GArray *parts;                        /* likewise, of those that belong to a runtime's objects */
    GHashTable *roots;                    /* steps, by label */
};

void reach_init(struct reach *reach, const struct capture *capture, const struct heap_at *heap,
                struct globals *globals, struct forest_writer *forest);
void reach_deinit(struct reach *reach);

/* The step of the root with that label. */
uint32_t reach_root(struct reach *reach, const char *label);

/* The block that a word points into, if it has not been reached; or NULL. */
const struct span *reach_new_block(const struct reach *reach, uint64_t word);
void reach_take(struct reach *reach, const struct span *block, uint32_t parent);

/* Whether a word points into a block or a sampled object that has not been reached. */
bool reach_wants_part(const struct reach *reach, uint64_t word);
/* Makes that the memory of a runtime's object. Its words wait for `reach_follow_parts`. */
void reach_take_part(struct reach *reach, uint64_t word, uint32_t owner);

/* Follows the words of the blocks that have been taken. */
void reach_follow(struct reach *reach);
void reach_follow_parts(struct reach *reach);

/* Gives a step to all that has none. Unless `is_lost`, the rest of the blocks are only not known to be kept.
 */
void reach_finish(struct reach *reach, bool is_lost);

#define LOST_ROOT "[lost]"
