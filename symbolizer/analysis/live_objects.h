/* Applies the events of sampled objects to the accounts, and works out what the collections show about each.
 */
#pragma once

#include "symbolizer/analysis/accounts.h"
#include "symbolizer/analysis/history_builder.h"
#include "symbolizer/analysis/live_blocks.h"
#include "symbolizer/unwind/decoder.h"

struct live_objects;

/* `history_builder` may be NULL. */
struct live_objects *live_objects_new(struct accounts *accounts, struct history_builder *history_builder);
void live_objects_free(struct live_objects *objects);
void live_objects_checkpoint(struct live_objects *objects, struct checkpoint *checkpoint);

void live_objects_add(struct live_objects *objects, const struct profile_thread *thread,
                      const struct decoded_event *event, struct charge charge);
/* For the other events of objects. */
void live_objects_apply(struct live_objects *objects, const struct profile_thread *thread,
                        const struct decoded_event *event);
/* In any heap of the process. The block's address is the number. */
bool live_objects_find(const struct live_objects *objects, uint32_t process, uint64_t number,
                       struct live_block *out);
void live_objects_end_process(struct live_objects *objects, uint32_t process, bool leaked);
