/*
 * The DWARF that a module keeps in other files: its split units (.dwo, .dwp), and the file that dwz made of
 * what several modules share. Only the sections that naming needs are kept. The encoded form is, for each
 * unit or dwz file:
 *
 *     u64 id of the split unit, or 0 for the dwz file
 *     for .debug_info, _abbrev, _str, _str_offsets and _rnglists: u32 size, bytes      (little-endian)
 */
#pragma once

#include "symbolizer/modules/contents.h"
#include "symbolizer/modules/debug_search.h"
#include "symbolizer/modules/dwarf_image.h"
#include "symbolizer/modules/elf_file.h"

struct supplement_places {
    const char *module_path, *dwarf_path; /* the same, unless the module has a debug file */
    struct debug_search *search;
};

/* Appends what `file`, which has the module's DWARF, refers to, if that still matches it. */
void supplements_encode(const struct elf_file *file, const struct supplement_places *places, GByteArray *out);

/* A quick guess at whether the next is worth its reading of the module's DWARF. */
bool supplements_may_be_added(const struct contents *stored, const struct supplement_places *places);
/* Appends the split units of a stored module that are not among its `encoded` supplements. */
void supplements_encode_missing(const struct contents *stored, GBytes *encoded,
                                const struct supplement_places *places, GByteArray *out);

struct supplements;

/* Takes its own reference. Any bytes may be given; what follows damage is left out. */
struct supplements *supplements_parse(GBytes *encoded, uint16_t machine);
void supplements_free(struct supplements *supplements);

/* The images belong to `supplements`. NULL if absent or unreadable. Not thread-safe. */
const struct dwarf_image *supplements_dwz_file(struct supplements *supplements);
const struct dwarf_image *supplements_split_file(struct supplements *supplements, uint64_t id);
