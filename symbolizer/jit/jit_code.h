/*
 * The generated code of one process, from its jitdumps and perf maps. Addresses are reused, so code is
 * looked up by address and time. Times are CLOCK_MONOTONIC nanoseconds.
 *
 * Code from a jitdump lives from its load until it moves, or until other code is loaded over any part of it.
 * A perf map has no times. Alone, its last entry for an address wins for all time. Beside a jitdump, it
 * supplies the tail that the jitdump lost, from the time of the last record on.
 *
 * Add every source, then call `jit_code_finish`. From then on the table is thread-safe.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/cursor.h"
#include "symbolizer/elf/cfi_table.h"

enum {
    JIT_MAX_NAME = 4096,           /* bytes; a longer name is cut */
    JIT_MAX_UNWIND_DATA = 1 << 20, /* bytes for one symbol; more is ignored */
    JIT_MAX_SYMBOLS = 1 << 22,     /* from the jitdumps, and as many from the maps; more counts as damage */
};

struct jit_symbol {
    uint64_t start, size;
    const char *name;    /* as the runtime wrote it */
    const void *context; /* what its runtime attached, or NULL */
};

/* Symbols that overlap compare equal. */
static inline int jit_symbols_compare(const struct jit_symbol *a, const struct jit_symbol *b) {
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

/* What is at an address, and the span of time [from, until) in which that answer holds. */
struct jit_lookup {
    const struct jit_symbol *symbol; /* or NULL */
    uint64_t from, until;
};

struct jit_code;

struct jit_code *jit_code_new(uint16_t machine);
void jit_code_free(struct jit_code *code);

/*
 * Both keep what can be read, and copy what they keep. They return NULL, or a static sentence about damage.
 * A torn last record or line is normal after a kill, and is no damage.
 */
const char *jit_code_add_jitdump(struct jit_code *code, const void *data, size_t size);
const char *jit_code_add_perf_map(struct jit_code *code, const void *data, size_t size);
/* Adds one symbol, as if a jitdump had loaded it. One with an impossible range is left out. */
const char *jit_code_add_load(struct jit_code *code, struct jit_symbol symbol, uint64_t time);
/* The same for a reader that leaves some code out, and so must say when each ends. */
const char *jit_code_add_stay(struct jit_code *code, struct jit_symbol symbol, struct cursor eh_frame,
                              uint64_t from, uint64_t until);
void jit_code_forget_stays(struct jit_code *code);
/* The lines of a perf map that came after the jitdump's last record, at `time`. No other map may be added. */
void jit_code_add_map_tail(struct jit_code *code, const void *data, size_t size, uint64_t time);

void jit_code_finish(struct jit_code *code);
/* A runtime may call these straight after that. The context must outlast the table. */
void jit_code_rename(struct jit_code *code, const struct jit_symbol *symbol, const char *name);
void jit_code_set_context(struct jit_code *code, const void *context);

/* Whether symbols may be missing after a torn end: of a perf map, or of a jitdump without one beside it. */
bool jit_code_lacks_tail(const struct jit_code *code);

struct jit_lookup jit_code_find(const struct jit_code *code, uint64_t address, uint64_t time);
/* The symbol's own unwind data, at run-time addresses; NULL if it has none, or only an empty stub. */
struct cfi_table *jit_code_cfi(struct jit_code *code, const struct jit_symbol *symbol);
/* Every symbol, in the order of loading. The array belongs to the table. */
const GPtrArray *jit_code_symbols(const struct jit_code *code);
