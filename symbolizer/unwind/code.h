/*
 * What is at a code address of a process at a given time, and how to step out of it. A location is the same
 * for all the processes that run the same file. Thread-safe; locations last as long as the table.
 */
#pragma once

#include "base/matching.h"
#include "symbolizer/jit/jit_code.h"
#include "symbolizer/profile/profile.h"
#include "symbolizer/runtimes/runtimes.h"
#include "symbolizer/store/store.h"
#include "symbolizer/unwind/arch/machine.h"
#include "symbolizer/unwind/rule.h"

/* How the files' names start. Before 2.34, glibc's have its version in them. musl's one file is both. */
#define LIBC_PREFIX "libc.so", "libc-2.", "ld-musl"
#define LOADER_PREFIX "ld-linux", "ld-2."

enum step_method {
    STEP_BY_RULE,
    STEP_BY_LIBUNWIND,
    STEP_BY_LINK_REGISTER,
    STEP_BY_SIGNAL_FRAME,
    STEP_BY_TRAMPOLINE,
    STEP_BY_FRAME_POINTER,
    STEP_BY_GUESSED_FRAME_POINTER, /* code without usable CFI, which may not keep one */
    STEP_AT_ROOT,
    STEP_AT_LOADER_ENTRY, /* the root, if it is at the top of the stack */
    STEP_IN_MUSL,         /* the root, if no call from elsewhere led there */
    STEP_UNREADABLE,      /* the module could not be read */
};

/* The arguments of `code_table_find` that first gave a location. They give it in any other table too. */
struct sighting {
    const struct profile_process *process;
    uint64_t address, ticks;
};

struct location {
    struct unwind_rule rule;
    uint32_t id;
    uint8_t method; /* enum step_method */
    bool is_trampoline, is_memtrack, switches_stacks;
    int8_t interpreted_function_offset; /* see `struct runtime`; 0 outside an interpreter */
    int8_t position_offset;             /* likewise */
    const struct runtime *runtime;      /* whose own file it is in, or NULL */
    struct cfi_table *cfi;

    struct module *module;           /* or NULL */
    const char *path;                /* of the module, even one that could not be identified */
    const struct jit_symbol *symbol; /* or NULL */
    uint64_t address; /* in the module's ELF file, or its offset there if unreadable; or in the process */
    struct sighting sighting;
};

#define location_is_in(location, ...) \
    ((location)->module && STARTS_WITH(module_file_name((location)->module), __VA_ARGS__))

struct code_table;

/* Fails for a profile from a machine that this build cannot unwind. */
bool code_check_machine(const struct profile *profile, GError **error);

/*
 * Loads the JIT symbols of every process. The profile has passed the check above. `needed` may be NULL, or
 * have a `struct needed_code` or NULL for each process, to load less.
 */
struct code_table *code_table_new(const struct profile *profile, struct module_store *store,
                                  const GPtrArray *needed, GPtrArray *warnings);
/* Without any JIT symbols. */
struct code_table *code_table_new_unnamed(const struct profile *profile, struct module_store *store);
void code_table_free(struct code_table *table);

const struct machine *code_table_machine(const struct code_table *table);
const struct runtimes *code_table_runtimes(const struct code_table *table);

/* The answer holds for ticks in [*from, *until). `process` may be NULL. */
const struct location *code_table_find(struct code_table *table, const struct profile_process *process,
                                       uint64_t address, uint64_t ticks, uint64_t *from, uint64_t *until);

/* Whether it is in the function of libc that `_start` calls. It takes a lock. */
bool code_table_in_libc_start(struct code_table *table, const struct location *location);

/* Like `code_table_location`, while threads are finding. */
const struct location *code_table_look_up(struct code_table *table, uint32_t id);

/* Call these only when no thread is finding. */
uint32_t code_table_count(const struct code_table *table);
const struct location *code_table_location(const struct code_table *table, uint32_t id);
