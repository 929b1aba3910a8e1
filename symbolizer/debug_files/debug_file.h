/* Finds the separate debug file of an ELF file: as gdb does, and in the places of a search. */
#pragma once

#include "symbolizer/debug_files/debug_search.h"
#include "symbolizer/elf/elf_file.h"

/* Whether the file names its local functions too, in a .symtab or in MiniDebugInfo. */
bool debug_file_has_symbols(const struct elf_file *file);

/*
 * `path` is where `file` was when it ran. Returns NULL, or a file that matches and its `found_path`. One
 * with DWARF is preferred to one with symbols only.
 */
struct elf_file *debug_file_find(struct debug_search *search, const struct elf_file *file, const char *path,
                                 char **found_path);
/* The same for a file that is gone, of which only the build-id is known. */
struct elf_file *debug_file_find_by_id(struct debug_search *search, const struct module_identity *identity,
                                       const char *path, char **found_path);
