/* Turns raw chunks of a run that is going on into folded ones. It belongs to one thread, and writes no file.
 */
#pragma once

#include "common/chunk.h"
#include "common/shortcuts.h"
#include "symbolizer/store/store.h"

struct folder;

struct folder *folder_new(const struct run_control *control, struct module_store *store);
void folder_free(struct folder *folder);

/* Takes metadata records. It must have all that were written before a chunk that it is given. */
void folder_learn(struct folder *folder, const uint8_t *records, size_t size);

/* Returns 0 or -errno. */
typedef int chunk_sink(struct chunk_header header, const void *data, void *context);

/*
 * Gives the sink the stacks that are new, and then the folded events. If more symbols or debug data could
 * change one of the stacks, it gives the raw chunk instead. The chunk must be linked to no other. Returns 0,
 * or the sink's first error.
 */
int folder_fold(struct folder *folder, struct chunk_header header, const uint8_t *data, chunk_sink *sink,
                void *context);
/* Call after each fold. It lists the stacks that came often, for the processes to recognise. `table` may be
 * NULL. */
void folder_publish(struct folder *folder, struct shortcuts *table);
