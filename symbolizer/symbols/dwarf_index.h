/*
 * Functions, inline chains and lines from a module's DWARF. A unit is indexed when an address first falls
 * in it, and so is a function. libdw's own look-ups are not used: they need .debug_aranges, which clang
 * leaves out, and do not see into namespaces. Not thread-safe.
 */
#pragma once

#include "symbolizer/store/store.h"
#include "symbolizer/symbols/frame.h"

struct dwarf_index;

/* The strings belong to the index. */
struct dwarf_scope {
    const char *name; /* mangled where DWARF has that form; NULL if unknown */
    const char *file; /* or NULL */
    uint32_t line;    /* of the call to the next scope, or in the last one of the address; or 0 */
    enum function_shape shape;
};

/*
 * Takes the DWARF sections out of `parts`, and its own reference to the encoded external DWARF
 * (external_dwarf.h). Returns NULL if there are no sections that libdw can read.
 */
struct dwarf_index *dwarf_index_new(struct module_parts *parts, GBytes *external_dwarf);
void dwarf_index_free(struct dwarf_index *index);

/*
 * Appends the `struct dwarf_scope`s at an address to `out`: the function, then those inlined into it.
 * Returns the start of the function's main piece, or 0 if only a line or nothing is known.
 */
uint64_t dwarf_index_find(struct dwarf_index *index, uint64_t address, GArray *out);

/* Whether an address that was asked for lay in a unit whose .dwo or .dwp file was not found. */
bool dwarf_index_lacked_split_unit(const struct dwarf_index *index);
