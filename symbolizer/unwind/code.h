/*
 * What is at a code address of a process at a given time, and how to step out of it. A location is the same
 * for all the processes that run the same file. Thread-safe; locations last as long as the table.
 */
#pragma once

#include "symbolizer/jit/jit_code.h"
#include "symbolizer/modules/store.h"
#include "symbolizer/profile/profile.h"
#include "symbolizer/unwind/rule.h"

enum step_method {
    STEP_BY_RULE,
    STEP_BY_LIBUNWIND,
    STEP_BY_TRAMPOLINE,
    STEP_BY_FRAME_POINTER,
    STEP_BY_GUESSED_FRAME_POINTER, /* code without CFI, which may not keep one */
    STEP_AT_ROOT,
    STEP_AT_LOADER_ENTRY, /* the root, if it is at the top of the stack */
    STEP_UNREADABLE,      /* the module could not be read */
};

struct location {
    struct unwind_rule rule;
    uint32_t id;
    uint8_t method; /* enum step_method */
    bool is_python, is_memtrack;
    struct cfi_table *cfi;

    struct module *module;           /* or NULL */
    const char *path;                /* of the module, even one that could not be identified */
    const struct jit_symbol *symbol; /* or NULL */
    uint64_t address; /* in the module's ELF file, or its offset there if unreadable; or in the process */
};

struct code_table;

/* Loads the JIT symbols of every process. */
struct code_table *code_table_new(const struct profile *profile, struct module_store *store,
                                  GPtrArray *warnings);
void code_table_free(struct code_table *table);

/* The answer holds for ticks in [*from, *until). `process` may be NULL. */
const struct location *code_table_find(struct code_table *table, const struct profile_process *process,
                                       uint64_t address, uint64_t ticks, uint64_t *from, uint64_t *until);

/* Call these only when no thread is finding. */
uint32_t code_table_count(const struct code_table *table);
const struct location *code_table_location(const struct code_table *table, uint32_t id);
const struct jit_code *code_table_jit(const struct code_table *table, const struct profile_process *process);
