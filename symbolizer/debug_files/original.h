/* Finds the ELF file that a module was mapped from, and never takes another build for it. */
#pragma once

#include "symbolizer/debug_files/debug_search.h"
#include "symbolizer/elf/elf_file.h"

/* Compares build-ids, or without them sizes and times. */
bool same_identity(const struct module_identity *a, const struct module_identity *b);

/*
 * Tries the `pinned` copies, the `paths` that the file ran under, and then the search. On failure
 * errno tells about the first of `paths`: ESTALE if another file is there now.
 */
struct elf_file *original_open(const GPtrArray *pinned, const struct module_identity *identity,
                               const GPtrArray *paths, struct debug_search *search, char **found_path);
/* The last resort, for a module of which the profile holds nothing. */
struct elf_file *original_download(const struct module_identity *identity, struct debug_search *search,
                                   char **found_path);
