/*
 * All that the symbolizer knows of one language runtime. Each has a folder here that fills in this table, and
 * a line in `list.h`. Any member can be left out. Other code asks through `runtimes.h` and `classify.h`.
 */
#pragma once

#include "base/matching.h"
#include "symbolizer/jit/jit_code.h"
#include "symbolizer/jit/needed_code.h"
#include "symbolizer/profile/profile.h"
#include "symbolizer/symbols/frame.h"

/* What a symbol of generated code stands for. Whoever asked frees the strings. */
struct generated_frame {
    char *function;
    char *file;    /* or NULL */
    uint32_t line; /* or 0 */
    bool is_script;
    enum frame_owner owner;
    enum frame_role role;
};

struct stack_reader {
    bool (*read)(const void *stack, uint64_t address, uint64_t *word);
    const void *stack;
};

/* A builtin that calls out once with the stack whole, drops its caller's frame, and calls out again. */
struct deoptimizer {
    bool (*has_dropped_frame)(struct stack_reader reader, uint64_t sp, uint64_t fp);
    uint64_t code_bytes;  /* the two calls are closer than this */
    uint64_t stack_bytes; /* for the second call, it changes nothing above these */
    const char *truncation_reason;
};

/* The pages that a runtime maps for objects which the recording does not see one by one. */
struct heap_pages {
    /* `callers` are the innermost frames of the call that mapped `size` bytes, and at least one. */
    bool (*recognise)(const struct frame *const *callers, size_t count, uint64_t size);
    /* Patterns for functions whose blocks describe or collect the pages, and so grow with them. */
    const char *const *bookkeepers;
    const char *json_key;
    const char *remainder; /* NULL if its objects are never sampled */
    const char *hint;      /* follows "N bytes of the peak is ", where they were not */
};

struct runtime {
    const char *name; /* the first word of the preload's METADATA_RUNTIME */
    const struct language *language;
    /* Patterns for the names of its own ELF files. The file that the preload points out is one too. */
    const char *const *file_names;

    /* State for one profile, which outlasts the tables of generated code that `amend_code` is given. */
    void *(*open)(const struct profile *profile);
    void (*close)(void *state);
    void (*amend_code)(void *state, const struct profile_process *process, struct jit_code *code);
    /* Adds the other code that it takes to name the code which it has just amended. */
    void (*add_needed_code)(void *state, const struct profile_process *process, struct needed_code *needed);
    /* Copies into the run's folder what naming will need, while the program's files are still there. */
    void (*harvest)(void *state);

    /* Unwinding. */
    bool keeps_frame_pointers;     /* where its own files have no CFI */
    const char *trampoline_prefix; /* of the symbols whose frames have the layout of a trampoline */
    const struct deoptimizer *deoptimizer;
    /* Patterns for files whose coroutines share the thread's stack. What lies above one's start is another's.
     */
    const char *const *stack_switchers;
    /* A frame of this symbol has a word, so many bytes from its frame pointer, whose own symbol is the
     * function that it interprets. */
    const char *interpreter_symbol;
    int8_t interpreted_function_offset;
    /* Where a frame of this symbol has its position as a line word, in bytes from its frame pointer; or 0. */
    int8_t (*position_offset)(const struct jit_symbol *symbol);
    /* Its generated code can be unwound before its symbols are known: all of it keeps frame pointers, and
     * this is the only offset that `position_offset` gives. */
    bool folds_generated_code;
    int8_t usual_position_offset;

    /* Whether a symbol is a script of the program or its packages, and not the runtime's. Work is put only
     * under a call that has one. */
    bool (*is_programs_script)(const struct jit_symbol *symbol);

    /* Naming, on one thread. `search_paths` ends in NULL, or is NULL. */
    void *(*naming_new)(void *state, char **search_paths, GPtrArray *warnings);
    void (*naming_free)(void *naming);
    /* Returns false for a symbol of another runtime. */
    bool (*name_generated)(void *naming, const struct jit_symbol *symbol, struct generated_frame *frame);
    /*
     * The same with running lines, for a frame at `address` whose own word holds `position`, or 0. Appends a
     * `struct generated_frame` for the function, and one for each call that is inlined there.
     */
    bool (*name_running)(void *naming, const struct jit_symbol *symbol, uint64_t address, uint32_t position,
                         GArray *frames);
    /* A new string, or NULL to keep the name. */
    char *(*rename_native)(const char *function);

    /* Classifying. Every runtime is asked about every frame. */
    const char *const *package_folders;    /* each with both slashes */
    const char *const *allocator_wrappers; /* patterns for functions that only pass a request on */
    bool (*bundles_module)(const char *path);
    bool (*sees_allocator_in)(const char *module_name);
    enum frame_role (*native_role)(const char *module_name, bool is_own_file, const char *function);
    const char *background_root; /* for the stacks under its ROLE_ENGINE_THREAD */
    /* The root for a stack under ROLE_POOL_THREAD; NULL if the function only passes the work on. */
    const char *(*pool_work_root)(const char *function);
    const struct heap_pages *heap_pages;

    /* One line on what the report lacks for this process and what would help, or NULL. */
    const char *(*caveat)(const struct profile_process *process);
};
