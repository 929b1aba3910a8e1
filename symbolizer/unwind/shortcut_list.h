/* Picks the stacks that come often, and enters them in the table of common/shortcuts.h. It belongs to one
 * thread. */
#pragma once

#include "common/shortcuts.h"
#include "symbolizer/unwind/walker.h"

struct shortcut_list;

struct shortcut_list *shortcut_list_new(void);
void shortcut_list_free(struct shortcut_list *list);

/* Call after each walk. */
void shortcut_list_note(struct shortcut_list *list, struct walker *walker, uint32_t stack,
                        const struct profile_process *process, uint64_t ticks);
/* Enters those that were picked since the last call, with `first_stack` added. Without a table it drops them.
 */
void shortcut_list_publish(struct shortcut_list *list, struct shortcuts *table, uint32_t first_stack);

/* Does nothing if the stack is there already. A full table is emptied first. */
void shortcuts_add(struct shortcuts *table, struct shortcut_key root, const uint64_t *checks, size_t count,
                   uint32_t stack);
