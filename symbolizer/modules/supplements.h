/*
 * The DWARF that a module keeps in other files: its split units (.dwo), and the file that dwz made of what
 * several modules share. Only the sections that naming needs are kept. The encoded form is, for each file:
 *
 *     u64 id of the split unit, or 0 for the dwz file
 *     for .debug_info, _abbrev, _str, _str_offsets and _rnglists: u32 size, bytes      (little-endian)
 */
#pragma once

#include "symbolizer/modules/dwarf_image.h"
#include "symbolizer/modules/elf_file.h"

/* Appends the files that `file`, which has DWARF and lies at `path`, refers to, if they still match it. */
void supplements_encode(const struct elf_file *file, const char *path, GByteArray *out);

struct supplements;

/* Takes its own reference. Any bytes may be given; what follows damage is left out. */
struct supplements *supplements_parse(GBytes *encoded, uint16_t machine);
void supplements_free(struct supplements *supplements);

/* The images belong to `supplements`. NULL if absent or unreadable. Not thread-safe. */
const struct dwarf_image *supplements_dwz_file(struct supplements *supplements);
const struct dwarf_image *supplements_split_file(struct supplements *supplements, uint64_t id);
