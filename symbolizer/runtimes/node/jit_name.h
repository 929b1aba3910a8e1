/* Takes apart the names that V8 gives to generated code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum jit_kind {
    JIT_JS, /* a function or a script's top level; the tiers of one function get one name */
    JIT_WASM,
    JIT_REGEXP,
    JIT_BUILTIN, /* V8's builtins, bytecode handlers and stubs */
    JIT_OTHER,   /* a name from another runtime, kept as it is */
};

struct jit_name {
    enum jit_kind kind;
    char *function;        /* never empty: `(anonymous)` or `(top level)` where JavaScript has no name */
    char *file;            /* a path where the runtime gave a file: URL; NULL if unknown */
    uint32_t line, column; /* of the definition, from 1; 0 if unknown */
    uint32_t running_line, running_column; /* likewise; a source map puts them in the place of those above */
};

void jit_name_init(struct jit_name *name, const char *text);
void jit_name_deinit(struct jit_name *name);

/* Whether it names a JS function that runs in the interpreter. */
bool jit_name_is_interpreted(const char *text);
