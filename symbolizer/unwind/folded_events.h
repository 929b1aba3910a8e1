/*
 * The events of a folded chunk, each with the number of its stack. Nothing else about them is lost. The aim
 * is that a program which repeats itself gives the same bytes again, which zstd then stores once.
 *
 * A chunk is the sizes of its first three columns, and then the four columns. All numbers are LEB128, and
 * differences are zigzagged. The first column has a step for each event or change of thread. The others take
 * what seldom repeats: times, addresses that could not be foreseen, and stacks.
 */
#pragma once

#include "symbolizer/unwind/batch.h"

/* What both sides remember within one chunk. It belongs to one thread. */
struct event_model;

struct event_model *event_model_new(void);
void event_model_free(struct event_model *model);

/* Every stack but the root is stored as `first_stack` more. */
void folded_events_write(struct event_model *model, const struct batch *batch, uint32_t first_stack,
                         GByteArray *out);
/* Appends to the batch, with the stacks as they are stored. Fails the cursor on damage. */
void folded_events_read(struct event_model *model, struct cursor *chunk, struct batch *batch);
