/* The scripts of every process of a run. The profile must outlast it. Read-only, and so thread-safe. */
#pragma once

#include "symbolizer/jit/jit_code.h"
#include "symbolizer/profile/profile.h"
#include "symbolizer/runtimes/node/scripts.h"

struct run_scripts {
    const struct profile *profile;
    GPtrArray *by_process; /* by its index; NULL where the preload noted none */
};

struct run_scripts *run_scripts_new(const struct profile *profile);
void run_scripts_free(struct run_scripts *run);

/* Makes the scripts the context of each symbol, and corrects the names that V8 gave a wrong place. */
void scripts_amend_code(const struct scripts *scripts, struct jit_code *code);
