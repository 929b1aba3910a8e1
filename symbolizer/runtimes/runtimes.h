/* Asks the runtimes of `list.h` about one profile. Read-only, and so thread-safe, once its code is amended.
 */
#pragma once

#include "symbolizer/runtimes/list.h"
#include "symbolizer/runtimes/runtime.h"

#define RUNTIME_INDEX(name) RUNTIME_INDEX_##name,
enum { EACH_RUNTIME(RUNTIME_INDEX) RUNTIME_COUNT };

extern const struct runtime *const runtime_list[RUNTIME_COUNT];

struct runtimes;

struct runtimes *runtimes_open(const struct profile *profile);
void runtimes_close(struct runtimes *runtimes);

void runtimes_add_needed_code(struct runtimes *runtimes, const struct profile_process *process,
                              struct needed_code *needed);
void runtimes_amend_code(struct runtimes *runtimes, const struct profile_process *process,
                         struct jit_code *code);
void runtimes_harvest(const struct profile *profile);

/* The runtime whose own file this is, or NULL. */
const struct runtime *runtime_of_file(const struct runtimes *runtimes, const struct placement *placement);

bool runtimes_have_trampoline(const struct jit_symbol *symbol);
bool runtimes_switch_stacks_in(const char *path);

/* 0 unless the symbol is an interpreter. */
int8_t runtimes_interpreted_function_offset(const struct jit_symbol *symbol);

/* 0 unless its frames hold their position. */
int8_t runtimes_position_offset(const struct jit_symbol *symbol);

/* NULL unless the process runs a runtime that has one. `process` may be NULL. */
const struct deoptimizer *runtimes_deoptimizer(const struct profile_process *process);
const char *runtimes_deoptimizer_reason(void);
/* The runtime of the process whose generated code can be unwound without its symbols, or NULL. */
const struct runtime *runtimes_that_folds(const struct profile_process *process);

/* Adds each runtime's caveat once, for the processes with this pid, or for all if it is 0. */
void runtimes_add_caveats(const struct profile *profile, uint32_t pid, GPtrArray *warnings);

/* Names frames, for one thread. */
struct runtime_naming {
    void *of[RUNTIME_COUNT];
};

void runtime_naming_init(struct runtime_naming *naming, const struct runtimes *runtimes, char **search_paths,
                         GPtrArray *warnings);
void runtime_naming_deinit(struct runtime_naming *naming);

/* Returns the symbol's runtime, or NULL if none knows it. It then keeps its name. */
const struct runtime *runtimes_name_generated(struct runtime_naming *naming, const struct jit_symbol *symbol,
                                              struct generated_frame *frame);

/* Like that, but it appends one frame or more, outermost first. See `name_running`. */
const struct runtime *runtimes_name_running(struct runtime_naming *naming, const struct jit_symbol *symbol,
                                            uint64_t address, uint32_t position, GArray *frames);

/* A new string, or NULL if the name stays. */
char *runtimes_rename_native(const char *function);

bool runtimes_is_programs_script(const struct jit_symbol *symbol);
