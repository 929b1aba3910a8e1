/* Applies events to the accounts: what each call allocates and frees, and what counts as leaked or temporary.
 */
#pragma once

#include "symbolizer/analysis/accounts.h"
#include "symbolizer/analysis/historian.h"
#include "symbolizer/analysis/replay.h"
#include "symbolizer/analysis/windows.h"

struct selection {
    bool memory[MEMORY_KIND_COUNT];
    const GArray *windows; /* struct window */
    bool above_start;      /* the peak is counted above what was live when the window began */
    bool (*takes_thread)(const struct profile_thread *thread, const void *context);
    const void *context;
};

struct ledger;

/* `historian` may be NULL. */
struct ledger *ledger_new(struct accounts *accounts, struct historian *historian,
                          const struct selection *selection, uint64_t sample_bytes);
struct replay_listener ledger_listener(struct ledger *ledger);
/* Counts what is still live as leaked, closes the accounts, and frees the ledger. */
void ledger_finish(struct ledger *ledger);
