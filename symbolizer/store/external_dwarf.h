/*
 * The DWARF that a module keeps in other files: its split units (.dwo, .dwp), and the file that dwz made of
 * what several modules share. Only the sections that naming needs are kept. The encoded form is, for each
 * unit or dwz file:
 *
 *     u64 id of the split unit, or 0 for the dwz file
 *     for .debug_info, _abbrev, _str, _str_offsets and _rnglists: u32 size, bytes      (little-endian)
 */
#pragma once

#include "symbolizer/debug_files/debug_search.h"
#include "symbolizer/elf/dwarf_image.h"
#include "symbolizer/elf/elf_file.h"
#include "symbolizer/store/contents.h"

struct external_dwarf_places {
    const char *module_path, *dwarf_path; /* the same, unless the module has a debug file */
    struct debug_search *search;
};

/* Appends what `file`, which has the module's DWARF, refers to, if that still matches it. */
void external_dwarf_encode(const struct elf_file *file, const struct external_dwarf_places *places,
                           GByteArray *out);

/* A quick guess at whether the next is worth its reading of the module's DWARF. */
bool external_dwarf_may_be_added(const struct contents *stored, const struct external_dwarf_places *places);
/* Appends the split units of a stored module that are not in its `encoded` external DWARF. */
void external_dwarf_encode_missing(const struct contents *stored, GBytes *encoded,
                                   const struct external_dwarf_places *places, GByteArray *out);

struct external_dwarf;

/* Takes its own reference. Any bytes may be given; what follows damage is left out. */
struct external_dwarf *external_dwarf_parse(GBytes *encoded, uint16_t machine);
void external_dwarf_free(struct external_dwarf *dwarf);

/* The images belong to `dwarf`. NULL if absent or unreadable. Not thread-safe. */
const struct dwarf_image *external_dwarf_dwz_file(struct external_dwarf *dwarf);
const struct dwarf_image *external_dwarf_split_file(struct external_dwarf *dwarf, uint64_t id);
