/* A process's perf maps and jitdumps: those in the profile, and those that are harvested into it. */
#pragma once

#include "symbolizer/jit/jit_code.h"
#include "symbolizer/jit/needed_code.h"
#include "symbolizer/profile/profile.h"

/* Copies in the files that the user had written elsewhere, for processes that have ended. */
void jit_files_harvest(const struct profile *profile);

/* NULL for a process without any. */
struct jit_code *jit_files_load(const struct profile *profile, const struct profile_process *process,
                                GPtrArray *warnings);

/* Replaces the files in the run's folder by smaller ones, if the run has ended. Format 1 is left as it is. */
void jit_files_compact(const struct profile *profile);

/* Whether it has one jitdump, too large to be held whole, and at most a perf map beside that. */
bool jit_files_are_large(const struct profile *profile, const struct profile_process *process);
/* For such a process. */
struct jit_code *jit_files_load_thinly(const struct profile *profile, const struct profile_process *process,
                                       const struct needed_code *needed, GPtrArray *warnings);
